#include "mesh/feed.h"

#include "rt/util.h"

enum { COLLECT_TAG = 10, PASS_ON_TAG = 20 }; /* plus 1 for A */

mesh_feed mesh_feed_open(const mesh_matrix *operand, bool is_a, bool transposed,
                         const mesh_matrix *c)
{
    mesh_exchange idle = {c->mesh, c->info.type};
    return (mesh_feed){
        operand,       c, is_a, transposed, &c->mesh->panels[is_a ? 0 : 1], .own_slice = idle,
        .others = idle};
}

void mesh_feed_close(mesh_feed *feed)
{
    mesh_exchange_free(&feed->own_slice);
    mesh_exchange_free(&feed->others);
}

static bool terms_run_along_rows(const mesh_feed *feed)
{
    return feed->is_a != feed->transposed;
}

/* Returns a window of the operand as it is stored. A line is a row of A or a column of B. */
static mesh_window window_of(const mesh_feed *feed, int64_t line, int64_t lines, mesh_terms terms)
{
    mesh_window window = {line, terms.first, lines, terms.count};
    return terms_run_along_rows(feed) ? window : mesh_window_transposed(window);
}

static mesh_window panel_of(const mesh_feed *feed, int rank, mesh_terms terms)
{
    mesh_window outputs = mesh_matrix_share(feed->c, rank);
    return feed->is_a ? window_of(feed, outputs.row, outputs.rows, terms)
                      : window_of(feed, outputs.col, outputs.cols, terms);
}

static bool is_taker(const mesh_feed *feed, int rank, mesh_terms terms)
{
    return !mesh_window_is_empty(mesh_matrix_share(feed->c, rank)) &&
           !mesh_window_contains(mesh_matrix_share(feed->operand, rank),
                                 panel_of(feed, rank, terms));
}

/* A team's takers, in order. */
typedef struct takers {
    const mesh_feed *feed;
    int count;
    int next, step, end; /* over the team's ranks */
    int seen, rank;      /* the latest taker, and its slice */
    mesh_window slice;
} takers;

static takers takers_with(const mesh_feed *feed, int member)
{
    mesh_grid grid = feed->c->info.grid;
    takers team = {feed, .next = feed->is_a ? member - member % grid.cols : member % grid.cols,
                   .step = feed->is_a ? 1 : grid.cols};
    team.end = feed->is_a ? team.next + grid.cols : grid.rows * grid.cols;
    for (int rank = team.next; rank < team.end; rank += team.step)
        team.count += is_taker(feed, rank, feed->terms);
    return team;
}

static bool next_taker(takers *team)
{
    if (team->seen == team->count) return false;
    do {
        team->rank = team->next;
        team->next += team->step;
    } while (!is_taker(team->feed, team->rank, team->feed->terms));

    /* Whole rows, so that a slice is contiguous where it lands. */
    team->slice = panel_of(team->feed, team->rank, team->feed->terms);
    int64_t first = mesh_cut(team->slice.rows, team->count, team->seen);
    team->slice.rows = mesh_cut(team->slice.rows, team->count, ++team->seen) - first;
    team->slice.row += first;
    return true;
}

static mesh_terms all_terms(const mesh_feed *feed)
{
    mesh_matrix_info info = feed->operand->info;
    return (mesh_terms){0, terms_run_along_rows(feed) ? info.cols : info.rows};
}

static bool needs_staging(const mesh_feed *feed)
{
    return !mesh_buffer_host(feed->operand->view.buffer);
}

static bool ever_takes(const mesh_feed *feed)
{
    return is_taker(feed, feed->c->mesh->rank, all_terms(feed));
}

/* Returns how many lines of its share this rank may have to copy to the host for others. */
static int64_t lines_to_send(const mesh_feed *feed)
{
    const mesh_ranks *mesh = feed->c->mesh;
    mesh_window share = feed->operand->share;
    for (int rank = 0; rank < mesh->size && needs_staging(feed); rank++)
        if (is_taker(feed, rank, all_terms(feed)) &&
            !mesh_window_is_empty(
                mesh_window_overlap(share, panel_of(feed, rank, all_terms(feed)))))
            return terms_run_along_rows(feed) ? share.rows : share.cols;
    return 0;
}

int64_t mesh_feed_cost(const mesh_feed *feed)
{
    int64_t lines = feed->is_a ? feed->c->share.rows : feed->c->share.cols;
    return (ever_takes(feed) ? (2 + needs_staging(feed)) * lines : 0) + lines_to_send(feed);
}

mesh_status mesh_feed_reserve(mesh_feed *feed, int64_t depth)
{
    mesh_ranks *mesh = feed->c->mesh;
    mesh_panel_buffers *buffers = feed->buffers;
    size_t size = mesh_type_size(feed->c->info.type), outgoing = lines_to_send(feed) * depth * size;
    mesh_status status = MESH_OK;
    if (outgoing)
        status = mesh_buffer_reserve(mesh->device, MESH_MEMORY_PINNED, outgoing, &buffers->outbox);
    if (!ever_takes(feed)) return status;

    mesh_window panel = panel_of(feed, mesh->rank, (mesh_terms){0, depth});
    size_t bytes = panel.rows * mesh_padded_ld(panel.cols) * size;
    int slots = depth < all_terms(feed).count ? 2 : 1;
    for (int i = 0; i < slots && status == MESH_OK; i++)
        status = mesh_buffer_reserve(mesh->device, MESH_MEMORY_DEVICE, bytes, &buffers->slots[i]);
    if (status == MESH_OK && needs_staging(feed))
        status = mesh_buffer_reserve(mesh->device, MESH_MEMORY_PINNED, bytes, &buffers->inbox);
    return status;
}

mesh_view mesh_feed_view(const mesh_feed *feed, int64_t index, mesh_terms terms)
{
    int rank = feed->c->mesh->rank;
    mesh_window panel = panel_of(feed, rank, terms);
    if (is_taker(feed, rank, terms))
        return (mesh_view){feed->buffers->slots[index % 2], 0, mesh_padded_ld(panel.cols),
                           feed->transposed};
    mesh_view own = feed->operand->view;
    int64_t offset = mesh_window_offset(feed->operand->share, own.ld, panel);
    return (mesh_view){own.buffer, offset, own.ld, feed->transposed};
}

static void post_receives(mesh_feed *feed, int64_t index)
{
    int rank = feed->c->mesh->rank;
    mesh_view view = mesh_feed_view(feed, index, feed->terms);
    feed->slot = view.buffer;
    char *data = mesh_buffer_host(needs_staging(feed) ? feed->buffers->inbox : feed->slot);
    feed->landing = (mesh_host_window){data, view.ld, panel_of(feed, rank, feed->terms)};
    feed->must_pass_on = true;

    for (takers team = takers_with(feed, rank); next_taker(&team);)
        if (team.rank == rank)
            mesh_exchange_collect(&feed->own_slice, feed->operand, COLLECT_TAG + feed->is_a,
                                  feed->landing, team.slice);
        else
            mesh_exchange_receive(&feed->others, team.rank, PASS_ON_TAG + feed->is_a, feed->landing,
                                  team.slice);
}

static void post_sends(mesh_feed *feed)
{
    mesh_grid grid = feed->c->info.grid;
    mesh_window share = feed->operand->share;
    mesh_host_window held = {0};
    for (int i = 0; i < (feed->is_a ? grid.rows : grid.cols); i++) {
        int member = feed->is_a ? i * grid.cols : i;
        if (mesh_window_is_empty(mesh_window_overlap(share, panel_of(feed, member, feed->terms))))
            continue;
        for (takers team = takers_with(feed, member); next_taker(&team);) {
            if (!held.data) {
                mesh_window strip = window_of(feed, 0, MESH_MAX_ELEMENTS, feed->terms);
                feed->status = mesh_first_failure(
                    feed->status,
                    mesh_matrix_on_host(feed->operand, strip, feed->buffers->outbox, &held));
            }
            mesh_exchange_send(&feed->others, team.rank, COLLECT_TAG + feed->is_a, held,
                               team.slice);
        }
    }
}

void mesh_feed_start(mesh_feed *feed, int64_t index, mesh_terms terms)
{
    feed->terms = terms;
    feed->slot = NULL;
    if (is_taker(feed, feed->c->mesh->rank, terms)) post_receives(feed, index);
    post_sends(feed);
}

static void pass_on(mesh_feed *feed)
{
    int rank = feed->c->mesh->rank;
    takers own = takers_with(feed, rank), team = own;
    while (next_taker(&own) && own.rank != rank)
        continue;
    while (next_taker(&team))
        if (team.rank != rank)
            mesh_exchange_send(&feed->others, team.rank, PASS_ON_TAG + feed->is_a, feed->landing,
                               own.slice);
    feed->must_pass_on = false;
}

bool mesh_feed_advance(mesh_feed *feed)
{
    if (feed->must_pass_on && mesh_exchange_test(&feed->own_slice)) pass_on(feed);
    return !feed->must_pass_on && mesh_exchange_test(&feed->others);
}

mesh_status mesh_feed_finish(mesh_feed *feed)
{
    mesh_status status = mesh_first_failure(feed->own_slice.status, feed->others.status);
    status = mesh_first_failure(feed->status, status);
    if (status != MESH_OK || !feed->slot || !needs_staging(feed)) return status;

    mesh_host_window landed = feed->landing;
    mesh_copy copy =
        mesh_copy_run(0, landed.window.rows * landed.ld * mesh_type_size(feed->c->info.type));
    copy.stream = MESH_STREAM_SIDE;
    return mesh_buffer_write(feed->slot, copy, landed.data);
}
