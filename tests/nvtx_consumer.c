/* An NVTX tool that appends "DOMAIN DEPTH NAME" to $NVTX_CONSUMER_LOG for each of the first ranges pushed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CALLBACKS_TABLE = 1, CORE2_MODULE = 5, PUSH = 4, POP = 5, REGISTER_STRING = 10, CREATE_DOMAIN = 12 };
enum { MESSAGE_OFFSET = 40, MOST_LINES = 20000 };

typedef struct { const char *name; int depth, lines; } Domain;
typedef struct { size_t size; int (*get_module)(int, void ****, unsigned *); } Callbacks;

static void *create_domain(const char *name) {
    Domain *domain = calloc(1, sizeof *domain);
    domain->name = strdup(name);
    return domain;
}

/* A registered string's handle is the string, so plain and registered messages read alike. */
static void *register_string(void *domain, const char *text) { return strdup(text); }

static int push(Domain *domain, const char *attributes) {
    if (!domain) return 0;
    if (domain->lines++ < MOST_LINES) {
        FILE *log = fopen(getenv("NVTX_CONSUMER_LOG"), "a");
        fprintf(log, "%s %d %s\n", domain->name, domain->depth, *(const char **)(attributes + MESSAGE_OFFSET));
        fclose(log);
    }
    return domain->depth++;
}

static int pop(Domain *domain) { return domain ? --domain->depth : 0; }

int InitializeInjectionNvtx2(const void *(*get_export_table)(unsigned)) {
    void ***table;
    unsigned size;
    const Callbacks *callbacks = get_export_table(CALLBACKS_TABLE);
    if (!callbacks || !callbacks->get_module(CORE2_MODULE, &table, &size)) return 0;
    *table[PUSH] = (void *)push;
    *table[POP] = (void *)pop;
    *table[REGISTER_STRING] = (void *)register_string;
    *table[CREATE_DOMAIN] = (void *)create_domain;
    return 1;
}
