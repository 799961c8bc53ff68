/* The yardstick for the load generator: the same copies, graphs and events, with nothing between the calls. */
#include <stdint.h>
#include <time.h>

int cuMemcpyHtoDAsync_v2(uint64_t device, uint64_t host, uint64_t bytes, uint64_t stream);
int cuMemcpyDtoHAsync_v2(uint64_t host, uint64_t device, uint64_t bytes, uint64_t stream);
int cuGraphLaunch(uint64_t graph, uint64_t stream);
int cuEventRecord(uint64_t event, uint64_t stream);
int cuEventQuery(uint64_t event);

typedef struct { uint64_t device, host, bytes; } Copy;
typedef struct { uint64_t stream, graph, done; Copy in, out; } Lane;

static double now_s(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

double inferences_per_s(const Lane *lanes, int count, double seconds) {
    long launched = 0;
    double began = now_s();
    while (now_s() - began < seconds)
        for (const Lane *lane = lanes; lane < lanes + count; lane++) {
            if (cuEventQuery(lane->done)) continue;
            if (cuMemcpyHtoDAsync_v2(lane->in.device, lane->in.host, lane->in.bytes, lane->stream) ||
                cuGraphLaunch(lane->graph, lane->stream) ||
                cuMemcpyDtoHAsync_v2(lane->out.host, lane->out.device, lane->out.bytes, lane->stream) ||
                cuEventRecord(lane->done, lane->stream))
                return 0;
            launched++;
        }
    for (int n = 0; n < count; n++)
        while (cuEventQuery(lanes[n].done)) continue;
    return launched / (now_s() - began);
}
