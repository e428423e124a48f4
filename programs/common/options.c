#include "programs/common/options.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "rt/util.h"

enum { MOST_OPTIONS = 48, FIRST_CODE = 256 };

bool parse_sizes(const char *text, int count, uint64_t most, uint64_t *sizes_out)
{
    for (int i = 0; i < count; i++) {
        char *end = NULL;
        errno = 0;
        sizes_out[i] = strtoull(text, &end, 10);
        if (!isdigit((unsigned char)*text) || errno || sizes_out[i] > most ||
            tolower((unsigned char)*end) != (i + 1 < count ? 'x' : '\0'))
            return false;
        text = end + 1;
    }
    return true;
}

bool parse_positive(const char *text, double *number_out)
{
    char *end = NULL;
    *number_out = strtod(text, &end);
    return !*end && isfinite(*number_out) && *number_out > 0;
}

mesh_status expected(const char *what)
{
    return MESH_FAIL(MESH_ERR_ARGUMENT, "expected %s", what);
}

mesh_status parse_seed(const char *text, uint64_t *seed_out)
{
    return parse_sizes(text, 1, UINT64_MAX, seed_out) ? MESH_OK
                                                      : expected("a whole number below 2^64");
}

mesh_status parse_digest(const char *text, mesh_digest *digest_out)
{
    size_t digits = sizeof digest_out->text - 1;
    if (strlen(text) != digits || strspn(text, "0123456789abcdefABCDEF") != digits)
        return expected("a digest of 64 hexadecimal digits");
    for (size_t i = 0; i <= digits; i++)
        digest_out->text[i] = (char)tolower((unsigned char)text[i]);
    return MESH_OK;
}

mesh_status take_mode(void *settings, const char *value)
{
    (void)settings;
    return strcmp(value, "exact") ? expected("exact, the only mode in this version") : MESH_OK;
}

static mesh_status take_device(void *shared, const char *value)
{
    ((shared_settings *)shared)->mesh.device = value;
    return MESH_OK;
}

static mesh_status take_weight(void *shared, const char *value)
{
    return parse_positive(value, &((shared_settings *)shared)->mesh.weight)
               ? MESH_OK
               : expected("a number above 0");
}

static mesh_status take_timeout(void *shared, const char *value)
{
    double *timeout = &((shared_settings *)shared)->mesh.timeout;
    return parse_positive(value, timeout) && *timeout >= 1 ? MESH_OK
                                                           : expected("seconds, at least 1");
}

static const program_option shared_options[] = {
    {"device", 0, "NAME", "auto (a GPU, else the CPU), cuda[:N], opencl[:N] or cpu", take_device},
    {"weight", 0, "W", "this rank's share of the work (default: by its device)", take_weight},
    {"timeout", 0, "SECONDS", "end the job if a rank is silent this long (default 300)",
     take_timeout},
    {"json", 0, NULL, "print each result as one line of JSON",
     .flag = offsetof(shared_settings, json)},
    {"help", 'h', NULL, "print this", .flag = offsetof(shared_settings, help)},
    {"version", 0, NULL, "print the version", .flag = offsetof(shared_settings, version)},
    {0},
};

/* The program's options and the shared ones, as getopt_long() wants them. */
typedef struct option_table {
    int count;
    struct option longs[MOST_OPTIONS + 1];
    char letters[2 * MOST_OPTIONS + 3];
    struct {
        const program_option *option;
        void *settings;
    } owners[MOST_OPTIONS];
} option_table;

static void add_options(option_table *table, const program_option *option, void *settings)
{
    for (; option->name && table->count < MOST_OPTIONS; option++, table->count++) {
        int code = option->letter ? option->letter : FIRST_CODE + table->count;
        table->longs[table->count] =
            (struct option){option->name, option->value != NULL, NULL, code};
        table->owners[table->count].option = option;
        table->owners[table->count].settings = settings;
        char *end = table->letters + strlen(table->letters);
        end[0] = option->letter;
        end[1] = option->letter && option->value ? ':' : '\0';
    }
}

static mesh_status take_option(const option_table *table, int code, const char *word)
{
    for (int i = 0; i < table->count; i++) {
        const program_option *option = table->owners[i].option;
        if (code == '?' && optopt == table->longs[i].val)
            return MESH_FAIL(MESH_ERR_ARGUMENT, "--%s takes no value", option->name);
        if (code != table->longs[i].val) continue;
        if (!option->value) *((bool *)table->owners[i].settings + option->flag) = true;
        if (!option->value || option->take(table->owners[i].settings, optarg) == MESH_OK)
            return MESH_OK;
        return MESH_FAIL(MESH_ERR_ARGUMENT, "--%s '%s': %s", option->name, optarg, mesh_error());
    }
    if (code == ':') return MESH_FAIL(MESH_ERR_ARGUMENT, "%s needs a value", word);
    if (optopt) return MESH_FAIL(MESH_ERR_ARGUMENT, "unknown option -%c: see --help", optopt);
    return MESH_FAIL(MESH_ERR_ARGUMENT, "unknown option %s: see --help", word);
}

mesh_status parse_command(const program *self, int argc, char **argv, shared_settings *shared)
{
    option_table table = {.letters = ":"};
    add_options(&table, self->options, self->settings);
    add_options(&table, shared_options, shared);

    for (int code = 0; (code = getopt_long(argc, argv, table.letters, table.longs, NULL)) != -1;) {
        mesh_status status = take_option(&table, code, argv[optind - 1]);
        if (status != MESH_OK) return status;
    }
    if (shared->help || shared->version) return MESH_OK;
    return self->take_operands(self->settings, argc - optind, argv + optind);
}

static void print_options(const program_option *option)
{
    for (; option->name; option++) {
        int width = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        width += printf("--%s %s", option->name, option->value ? option->value : "");
        printf("%*s%s\n", (int)mesh_max(1, 26 - width), "", option->help);
    }
}

void print_help(const program *self)
{
    printf("%s\nOptions:\n", self->usage);
    print_options(self->options);
    print_options(shared_options);
    puts("\nRun it alone, or under mpirun or srun. Exit status: 0 done, 1 bits differ, 2 failure.");
}
