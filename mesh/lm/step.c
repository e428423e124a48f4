/*
 * One step on all ranks. They exchange finished activations and never partial sums, so the split
 * cannot reach the bits. A rank that fails goes on passing messages, so that no other is stranded.
 */
#include "mesh/exchange.h"
#include "mesh/lm/shard.h"
#include "rt/util.h"

enum { ACTIVATIONS_TAG = 30, LOGITS_TAG };

typedef struct step {
    mesh_lm *lm;
    mesh_ranks *mesh;
    mesh_exchange exchange;
    mesh_status status;
} step;

static void run(step *now, int first, int end)
{
    if (now->status == MESH_OK) now->status = mesh_engine_run(now->lm->engine, first, end);
}

static void await_messages(step *now)
{
    now->status = mesh_first_failure(now->status, mesh_exchange_wait(&now->exchange));
}

/* Some columns of the sheet, and their place on the host. */
typedef struct parcel {
    mesh_view view;
    mesh_host_window host;
} parcel;

static parcel parcel_of(const mesh_lm *lm, int layer, int col, int cols)
{
    return (parcel){mesh_engine_sheet(lm->engine, layer, col),
                    {mesh_buffer_host(lm->mail), cols, {0, 0, lm->size.rows, cols}}};
}

static mesh_copy copy_of(parcel all, mesh_window part)
{
    mesh_copy copy = mesh_window_copy(MESH_F32, all.host.window, all.view.ld, part, all.host.ld);
    copy.offset += all.view.offset * sizeof(float);
    return copy;
}

static void download(step *now, parcel all, mesh_window part)
{
    char *to =
        all.host.data + mesh_window_offset(all.host.window, all.host.ld, part) * sizeof(float);
    if (now->status == MESH_OK)
        now->status = mesh_buffer_read(all.view.buffer, copy_of(all, part), to);
}

static void upload(step *now, parcel all)
{
    if (now->status == MESH_OK)
        now->status =
            mesh_buffer_write(all.view.buffer, copy_of(all, all.host.window), all.host.data);
}

/* Returns the next rank in the ring, or the one before. Ranks without layers are passed over. */
static int neighbour(const mesh_lm *lm, int direction)
{
    int rank = lm->mesh->rank, ranks = lm->mesh->size;
    do
        rank = (rank + ranks + direction) % ranks;
    while (rank > 0 && lm->shares[rank][MESH_AXIS_LAYERS].count == 0);
    return rank;
}

static void receive_from_ring(step *now, int layer)
{
    parcel x = parcel_of(now->lm, layer, now->lm->columns.input, now->lm->config.width);
    mesh_exchange_receive(&now->exchange, neighbour(now->lm, -1), ACTIVATIONS_TAG, x.host,
                          x.host.window);
    await_messages(now);
    upload(now, x);
}

static void send_on_ring(step *now)
{
    parcel x =
        parcel_of(now->lm, now->lm->plan.layers, now->lm->columns.input, now->lm->config.width);
    download(now, x, x.host.window);
    mesh_exchange_send(&now->exchange, neighbour(now->lm, 1), ACTIVATIONS_TAG, x.host,
                       x.host.window);
    await_messages(now);
}

static void run_layers(step *now)
{
    const mesh_engine_plan *plan = &now->lm->plan;
    if (now->mesh->rank > 0 && plan->layers > 0) {
        receive_from_ring(now, 0);
        run(now, 0, plan->stage_count);
        send_on_ring(now);
    } else if (now->mesh->rank == 0 && neighbour(now->lm, 1) > 0) {
        run(now, 0, plan->stage_count - 1);
        send_on_ring(now);
        receive_from_ring(now, plan->layers);
        run(now, plan->stage_count - 1, plan->stage_count);
    } else {
        run(now, 0, plan->stage_count);
    }
}

/* Posts the messages that bring a window from its owner to every other rank. */
static void spread(step *now, int owner, parcel all, mesh_window part)
{
    if (owner != now->mesh->rank)
        mesh_exchange_receive(&now->exchange, owner, ACTIVATIONS_TAG, all.host, part);
    for (int rank = 0; owner == now->mesh->rank && rank < now->mesh->size; rank++)
        if (rank != owner)
            mesh_exchange_send(&now->exchange, rank, ACTIVATIONS_TAG, all.host, part);
}

static void gather_embeddings(step *now)
{
    const mesh_lm *lm = now->lm;
    parcel x = parcel_of(lm, 0, lm->columns.input, lm->config.width);
    download(now, x, x.host.window);
    for (int row = 0; row < lm->size.rows; row++) {
        int owner = now->mesh->size - 1;
        while (lm->shares[owner][MESH_AXIS_VOCABULARY].first > lm->entries[row].token)
            owner--;
        spread(now, owner, x, (mesh_window){row, 0, 1, lm->config.width});
    }
    await_messages(now);
    upload(now, x);
}

static void gather_outputs(step *now, const mesh_stage *stage)
{
    const mesh_lm *lm = now->lm;
    mesh_axis axis = stage->operation == MESH_ATTEND ? MESH_AXIS_HEADS
                     : stage->residual == MESH_NONE  ? MESH_AXIS_HIDDEN
                                                     : MESH_AXIS_WIDTH;
    mesh_range own = mesh_lm_share(lm, axis);
    parcel all = parcel_of(lm, 0, stage->out - own.first,
                           axis == MESH_AXIS_HIDDEN ? lm->config.hidden : lm->config.width);
    download(now, all, (mesh_window){0, own.first, lm->size.rows, own.count});
    for (int rank = 0; rank < now->mesh->size; rank++) {
        mesh_range share = lm->shares[rank][axis];
        spread(now, rank, all, (mesh_window){0, share.first, lm->size.rows, share.count});
    }
    await_messages(now);
    upload(now, all);
}

/* A rank's queries, keys and values stay with it. Every other output is needed by all. */
static void run_columns(step *now)
{
    const mesh_engine_plan *plan = &now->lm->plan;
    int first = 0;
    for (int last = 0; last < plan->stage_count - 1; last++) {
        if (plan->stages[last + 1].operation == MESH_ATTEND) continue;
        run(now, first, last + 1);
        if (last == 0)
            gather_embeddings(now);
        else
            gather_outputs(now, &plan->stages[last]);
        first = last + 1;
    }
    run(now, first, plan->stage_count);
}

static void gather_logits(step *now)
{
    const mesh_lm *lm = now->lm;
    mesh_range share = mesh_lm_share(lm, MESH_AXIS_VOCABULARY);
    mesh_window own = {0, share.first, lm->size.picks, share.count},
                all = {0, 0, own.rows, lm->config.vocabulary};
    bool is_root = now->mesh->rank == 0;
    mesh_host_window host = {mesh_buffer_host(lm->logits), is_root ? all.cols : own.cols,
                             is_root ? all : own};
    if (now->status == MESH_OK)
        now->status =
            mesh_buffer_read(mesh_engine_logits(lm->engine),
                             mesh_window_copy(MESH_F32, own, own.cols, own, host.ld), host.data);

    if (!is_root) mesh_exchange_send(&now->exchange, 0, LOGITS_TAG, host, own);
    for (int rank = 1; is_root && rank < now->mesh->size; rank++) {
        share = lm->shares[rank][MESH_AXIS_VOCABULARY];
        mesh_exchange_receive(&now->exchange, rank, LOGITS_TAG, host,
                              (mesh_window){0, share.first, all.rows, share.count});
    }
    await_messages(now);
}

mesh_status mesh_lm_step(mesh_lm *lm)
{
    step now = {
        lm, lm->mesh, {lm->mesh, MESH_F32}, mesh_engine_begin(lm->engine, lm->entries, lm->size)};
    if (lm->plan.pauses)
        run_columns(&now);
    else
        run_layers(&now);
    if (lm->size.picks > 0)
        gather_logits(&now);
    else if (now.status == MESH_OK)
        now.status = mesh_device_wait(mesh_own_device(lm->mesh));
    mesh_exchange_free(&now.exchange);
    return now.status;
}
