/* Follows what goes into each CUDA graph, even while dormant, as its launches open none of TensorRT's ranges. */
#include "inject.h"

atomic_int open_captures;
atomic_bool has_graphs;

Word graph_capturing(Word stream) {
    int status = 0;
    Word graph = 0;
    if (!open_captures || driver.StreamGetCaptureInfo_v2(stream, &status, NULL, &graph, NULL, NULL)) return 0;
    return status == CAPTURE_IS_ACTIVE ? graph : 0;
}

void note_graph_change(Record record) {
    if (is_in_enqueue()) {
        add_to_enqueue(&record);
        return;
    }
    remember(&record, 1);
    if (is_awake) publish(&record, 1);
}

static void end_capture(void) {
    int open = open_captures;
    while (open > 0 && !atomic_compare_exchange_weak(&open_captures, &open, open - 1)) continue;
}

static void note_instantiated(Word executable, Word graph) {
    has_graphs = true;
    note_graph_change((Record){.kind = INSTANTIATED, .value = executable, .extra = graph});
}

int watch_graph_call(const Entry *entry, const Word *a, Word stream) {
    pause_timer(enqueues_timer()); /* our events must stay out of a capture */
    int status = forward(entry, a);
    if (entry->role == ENDS_A_CAPTURE) end_capture();
    if (status) return status;
    switch (entry->role) {
    case BEGINS_A_CAPTURE:
        open_captures++;
        note_graph_change((Record){.kind = GRAPH_CREATED, .extra = graph_capturing(stream)});
        break;
    case RESUMES_A_CAPTURE:
        open_captures++;
        break;
    case CLONES_A_GRAPH:
        note_graph_change((Record){.kind = GRAPH_CREATED, .extra = *(const Word *)a[0]});
        note_graph_change((Record){.kind = GRAPH_INCLUDED, .extra = *(const Word *)a[0], .value = a[1]});
        break;
    case CREATES_A_GRAPH:
        note_graph_change((Record){.kind = GRAPH_CREATED, .extra = *(const Word *)a[0]});
        break;
    case ADDS_A_CHILD_GRAPH:
        note_graph_change((Record){.kind = GRAPH_INCLUDED, .extra = a[1], .value = a[4]});
        break;
    case INSTANTIATES:
        note_instantiated(*(const Word *)a[0], a[1]);
        break;
    case UPDATES_A_GRAPH:
        note_instantiated(a[0], a[1]);
        break;
    default:
        break;
    }
    return status;
}
