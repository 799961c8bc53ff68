/* A program that opens the ranges that TensorRT does, and can call the fake driver as it would.
   usage: program SCENARIO COUNT [HABIT...] */
#include "fake_driver.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { HOOKS = 16, MOST_THREADS = 64, MOST_NAMES = 32, COPY_BYTES = 1 << 20, IN_FLIGHT = 2 };

static const char *const DETECTOR[] = {"/stem/Conv", "/neck/Conv", "/boxes/MatMul", NULL};
static const char *const TRACKER[] = {"/stem/Conv", "{ForeignNode[/a/Add.../b/Mul]}", "/out/Softmax", NULL};
static const char *const TRACKERS_REGION[] = {"__myl_AddMul_myl1_0", "/b/MatMul_myl1_1", NULL};

static ToolFunction plain_hooks[HOOKS];
static ToolFunction domain_hooks[HOOKS];
static const void *tensorrt;
static const void *myelin;
static char **habits;
static long count;
static void *driver_library;
static __thread Word stream;
static __thread const char *gemm = "sm80_xmma_gemm_f16f16_tilesize64x64x32";
static __thread Word blocks = 8;
static Word executable;

static bool has(const char *habit) {
    for (char **given = habits; *given; given++) {
        if (!strcmp(*given, habit)) return true;
    }
    return false;
}

/* NVTX */

static int functions_of(int module, ToolFunction ***table, unsigned *size) {
    static ToolFunction *pointers[HOOKS];
    ToolFunction *hooks = module == DOMAIN_MODULE ? domain_hooks : plain_hooks;
    for (int id = 0; id < HOOKS; id++) pointers[id] = &hooks[id];
    *table = pointers;
    *size = HOOKS - 1;
    return 1;
}

static const void *export_table(uint32_t id) {
    static const ToolCallbacks callbacks = {sizeof callbacks, functions_of};
    return id == TOOL_CALLBACKS ? &callbacks : NULL;
}

static const void *domain_named(const char *name) {
    return ((const void *(*)(const char *))domain_hooks[DOMAIN_CREATE_A])(name);
}

/* Each build registers a name once. */
static const void *registered(const char *name) {
    static __thread struct {
        const char *name, *build;
        const void *handle;
    } known[MOST_NAMES];
    int n = 0;
    while (n < MOST_NAMES - 1 && known[n].handle && (known[n].name != name || known[n].build != gemm)) n++;
    if (!known[n].handle || n == MOST_NAMES - 1) {
        known[n].name = name;
        known[n].build = gemm;
        known[n].handle = ((const void *(*)(const void *, const char *))domain_hooks[DOMAIN_REGISTER_A])(tensorrt, name);
    }
    return known[n].handle;
}

/* TensorRT registers its names, and Myelin does not. */
static void push(const void *domain, const char *name) {
    RangeAttributes range = {.message_type = MESSAGE_IS_TEXT, .message = name};
    if (domain == tensorrt) {
        range.message_type = MESSAGE_IS_REGISTERED;
        range.message = registered(name);
    }
    ((int (*)(const void *, const RangeAttributes *))domain_hooks[DOMAIN_PUSH_EX])(domain, &range);
}

static void pop(const void *domain) { ((int (*)(const void *))domain_hooks[DOMAIN_POP])(domain); }

static void empty_range(const void *domain, const char *name) {
    push(domain, name);
    pop(domain);
}

static void start_nvtx(void) {
    void *library = dlopen(getenv("NVTX_INJECTION64_PATH"), RTLD_LAZY);
    ((int (*)(const void *(*)(uint32_t)))dlsym(library, "InitializeInjectionNvtx2"))(export_table);
    dlclose(library);
    tensorrt = domain_named("TensorRT");
    myelin = domain_named("myelin-exec");
}

/* The program's own ranges */

static void push_own(const char *name) { ((int (*)(const char *))plain_hooks[PLAIN_PUSH_A])(name); }
static void pop_own(void) { ((int (*)(void))plain_hooks[PLAIN_POP])(); }

/* CUDA */

/* Finds a function as the CUDA runtime does, or by its symbol. */
static Function cuda_function(const char *name) {
    const FakeFunction *known = fake_function(name);
    void *found = NULL;
    if (has("by-symbol")) return (Function)dlsym(driver_library, known->symbol);
    int (*look_up)(const char *, void **, int, uint64_t) = dlsym(driver_library, "cuGetProcAddress");
    look_up("cuGetProcAddress", (void **)&look_up, 11030, 0);
    look_up(name, &found, 11080, has("per-thread") ? PER_THREAD_STREAM : 0);
    return (Function)found;
}

static int call_cuda(_Atomic Function *function, const char *name, const Word *a) {
    Function found = atomic_load(function);
    if (!found) atomic_store(function, found = cuda_function(name));
    return found(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

#define CUDA(name, ...)                                              \
    ({                                                               \
        static _Atomic Function function;                            \
        call_cuda(&function, #name, (const Word[11]){__VA_ARGS__}); \
    })

static Word new_stream(void) {
    Word made = 0;
    if (!has("default-stream") && !has("per-thread")) CUDA(cuStreamCreate, (Word)&made);
    return made;
}

static Word new_event(void) {
    Word made;
    CUDA(cuEventCreate, (Word)&made);
    return made;
}

static void start_cuda(void) {
    const char *path = has("bypasses") ? getenv("FAKE_DRIVER") : "libcuda.so.1";
    driver_library = dlopen(path, RTLD_LAZY);
    const char *injected = getenv("CUDA_INJECTION64_PATH");
    if (injected) ((int (*)(void))dlsym(dlopen(injected, RTLD_LAZY), "InitializeInjection"))();
    stream = new_stream();
}

static void launch(const char *name) {
    if (driver_library) CUDA(cuLaunchKernel, (Word)name, blocks, 1, 1, 128, 1, 1, 0, stream);
}

static Word host_buffer(void) { return has("pageable") ? FAKE_PAGEABLE : FAKE_PINNED; }

static void copy_in(Word on) {
    if (has("copies-2d")) {
        Copy2d copy = {.width_bytes = 1024, .height = COPY_BYTES / 1024, .to.type = DEVICE_MEMORY};
        copy.from = (Side2d){.type = HOST_MEMORY, .host = host_buffer()};
        CUDA(cuMemcpy2DAsync, (Word)&copy, on);
    } else {
        CUDA(cuMemcpyHtoDAsync, FAKE_ON_THE_GPU, host_buffer(), COPY_BYTES * blocks / 8, on);
    }
}

static void copy_out(Word on) {
    if (has("blocking-copy")) {
        CUDA(cuMemcpy, host_buffer(), FAKE_ON_THE_GPU, COPY_BYTES);
    } else {
        CUDA(cuMemcpyDtoHAsync, host_buffer(), FAKE_ON_THE_GPU, COPY_BYTES, on);
    }
}

static void wait_for_the_gpu(void) {
    if (has("polls")) {
        while (CUDA(cuStreamQuery, stream)) continue;
    } else if (has("device-wait")) {
        CUDA(cuCtxSynchronize, 0);
    } else if (!has("blocking-copy")) {
        CUDA(cuStreamSynchronize, stream);
    }
}

/* TensorRT */

static void open_layers(const void *domain, const char *const *layers);

/* Myelin's own ranges stand between a region and its layers in some runs, and not in others. */
static void open_region(void) {
    if (driver_library) {
        open_layers(myelin, TRACKERS_REGION);
        return;
    }
    empty_range(myelin, "myelinGraphLoad");
    push(myelin, "myelinGraphExecute ");
    open_layers(myelin, TRACKERS_REGION);
    pop(myelin);
}

static void open_layers(const void *domain, const char *const *layers) {
    for (; *layers; layers++) {
        push(domain, *layers);
        if (starts_with(*layers, "{ForeignNode")) {
            open_region();
        } else {
            launch(gemm);
            if (has("reads-back")) CUDA(cuStreamSynchronize, stream);
        }
        pop(domain);
    }
}

static void enqueue(const char *const *layers) {
    push(tensorrt, "ExecutionContext::enqueueV3");
    open_layers(tensorrt, layers);
    pop(tensorrt);
}

static void execute(const char *const *layers) {
    push(tensorrt, "ExecutionContext::execute");
    open_layers(tensorrt, layers);
    CUDA(cuStreamSynchronize, stream);
    pop(tensorrt);
}

static Word captured(const char *const *layers) {
    Word graph, made;
    CUDA(cuStreamBeginCapture, stream);
    if (has("own-node")) launch("normalise");
    enqueue(layers);
    CUDA(cuStreamEndCapture, stream, (Word)&graph);
    CUDA(cuGraphInstantiateWithFlags, (Word)&made, graph);
    return made;
}

static void replay(void) { CUDA(cuGraphLaunch, executable, stream); }

static void run_tracker(void) {
    if (has("inner-graph")) {
        push(tensorrt, "ExecutionContext::enqueueV3");
        push(tensorrt, "{ForeignNode[x...y]}");
        replay();
        pop(tensorrt);
        pop(tensorrt);
    } else if (has("graph")) {
        replay();
    } else {
        enqueue(TRACKER);
    }
}

static void answer_a_request(void) {
    if (has("executes")) {
        execute(TRACKER);
        return;
    }
    if (has("allocates")) CUDA(cuMemAlloc, 0);
    copy_in(stream);
    run_tracker();
    if (has("two-engines")) {
        launch("at::native::max_pool_forward");
        enqueue(DETECTOR);
    }
    copy_out(stream);
    wait_for_the_gpu();
    if (has("allocates")) CUDA(cuMemFree, 0);
}

/* The scenarios */

static void *infer(void *layers) {
    for (long n = 0; n < count; n++) {
        enqueue(layers);
        usleep(200);
    }
    return NULL;
}

static void in_threads(int threads) {
    pthread_t started[MOST_THREADS];
    for (int n = 0; n < threads; n++) pthread_create(&started[n], NULL, infer, (void *)(n % 2 ? TRACKER : DETECTOR));
    for (int n = 0; n < threads; n++) pthread_join(started[n], NULL);
}

static bool has_been_traced(void) {
    return ((bool (*)(void))dlsym(driver_library, "fake_has_been_traced"))();
}

static void say(const char *line) {
    puts(line);
    fflush(stdout);
}

/* With "until-traced" it goes on until a window has held a few requests, and with "until-told" until the file `stop`
   appears. The file `served` gets how many it had. */
static bool goes_on(long served) {
    if (has("until-told")) return access("stop", F_OK);
    return served < count || (has("until-traced") && !has_been_traced());
}

static void serve(void) {
    start_cuda();
    if (has("until-traced")) usleep(400000); /* loading, which is what lets a window open soon */
    if (has("graph")) executable = captured(TRACKER);
    if (has("until-told")) say("started");
    long served = 0;
    while (goes_on(served)) {
        answer_a_request();
        served++;
        if (has("resets") && served % 7 == 0) CUDA(cuDevicePrimaryCtxReset, 0);
        usleep(500);
    }
    FILE *file = fopen("served", "w");
    fprintf(file, "%ld", served);
    fclose(file);
}

/* As in Triton: a stream each for the inputs, the engine and the outputs, two in flight, and a thread that waits. */
static Word responses[IN_FLIGHT];
static sem_t sent, free_slots;

static void *respond(void *unused) {
    for (long n = 0; n < count; n++) {
        sem_wait(&sent);
        CUDA(cuEventSynchronize, responses[n % IN_FLIGHT]);
        sem_post(&free_slots);
    }
    return unused;
}

static void serve_on_two_threads(void) {
    start_cuda();
    Word inputs = new_stream(), outputs = new_stream(), copied = new_event(), computed = new_event();
    for (int n = 0; n < IN_FLIGHT; n++) responses[n] = new_event();
    sem_init(&sent, 0, 0);
    sem_init(&free_slots, 0, IN_FLIGHT);
    pthread_t responder;
    pthread_create(&responder, NULL, respond, NULL);
    for (long n = 0; n < count; n++) {
        sem_wait(&free_slots);
        copy_in(inputs);
        CUDA(cuEventRecord, copied, inputs);
        CUDA(cuStreamWaitEvent, stream, copied);
        enqueue(TRACKER);
        CUDA(cuEventRecord, computed, stream);
        CUDA(cuStreamWaitEvent, outputs, computed);
        copy_out(outputs);
        CUDA(cuEventRecord, responses[n % IN_FLIGHT], outputs);
        sem_post(&sent);
    }
    pthread_join(responder, NULL);
}

/* Two builds with the same layers' names, of which the first has two input sizes. */
static void serve_two_builds(void) {
    start_cuda();
    for (long n = 0; n < 3 * count; n++) {
        gemm = n % 3 == 2 ? "another_tactic" : "a_tactic";
        blocks = n % 3 == 1 ? 16 : 8;
        answer_a_request();
    }
}

static void *capture_again_and_again(void *unused) {
    stream = new_stream();
    for (long n = 0; n < count; n++) {
        captured(DETECTOR);
        usleep(200);
    }
    return unused;
}

static void serve_beside_captures(void) {
    pthread_t capturing;
    start_cuda();
    pthread_create(&capturing, NULL, capture_again_and_again, NULL);
    for (long n = 0; n < count; n++) {
        answer_a_request();
        usleep(400);
    }
    pthread_join(capturing, NULL);
}

static void run_a_pipeline(void) {
    char name[32];
    if (!has("no-cuda")) start_cuda();
    if (has("until-told")) say("started");
    for (long n = 0; goes_on(n); n++) {
        snprintf(name, sizeof name, "frame %ld", n);
        push_own(name);
        push_own("decode");
        usleep(n == count / 2 ? 300000 : 2000);
        pop_own();
        if (driver_library) {
            answer_a_request();
        } else {
            enqueue(DETECTOR);
        }
        pop_own();
    }
}

static void at_twenty_thousand_a_second(void) {
    start_cuda();
    gemm = FAKE_INSTANT_KERNEL;
    uint64_t start_ns = now_ns();
    for (long n = 0; n < count; n++) {
        answer_a_request();
        while (now_ns() < start_ns + (uint64_t)n * 50000) continue;
    }
}

static void unbalanced(void) {
    char *long_name = memset(calloc(2000001, 1), 'n', 2000000);
    const void *own = domain_named("the program's own");
    for (int n = 0; n < 100; n++) {
        pop(tensorrt);
        pop(myelin);
        push(own, "never closed");
    }
    push(tensorrt, "ExecutionContext::enqueue");
    for (int n = 0; n < 100000; n++) push(tensorrt, "never closed");
    for (long n = 0; n < count; n++) {
        push(tensorrt, "ExecutionContext::enqueue");
        push(own, "not a layer");
        empty_range(tensorrt, long_name);
        empty_range(tensorrt, NULL);
        empty_range(tensorrt, "\x1b[2J\xff");
        pop(tensorrt);
        pop(tensorrt); /* one too many */
    }
    free(long_name);
}

/* Every descriptor is closed and then used for a file, in which nothing may appear. */
static int reuse_descriptors(void) {
    struct stat victim;
    enqueue(DETECTOR);
    for (int file = 0; file < 256; file++) close(file);
    for (int file = 0; file < 256; file++) open("victim", O_WRONLY | O_CREAT | O_APPEND, 0600);
    infer((void *)DETECTOR);
    return stat("victim", &victim) || victim.st_size;
}

/* Prints the peak memory after a half and after all of a flood of inferences with ever new names. */
static void flood(void) {
    struct rusage usage;
    char name[200];
    for (long n = 1; n <= count; n++) {
        snprintf(name, sizeof name, "%0150ld", n);
        enqueue((const char *const[]){name, NULL});
        if (n % (count / 2) == 0) {
            getrusage(RUSAGE_SELF, &usage);
            printf("%ld\n", usage.ru_maxrss);
        }
    }
}

static void fork_and_exec(const char *path, const char *count_text) {
    infer((void *)DETECTOR);
    if (fork() == 0) {
        infer((void *)DETECTOR);
        execl(path, path, "two-threads", count_text, (char *)NULL);
        _exit(9);
    }
    wait(NULL);
    infer((void *)DETECTOR);
}

/* Runs slowly until the file `stop` appears, then as fast as it can, and then makes the file `finished`. */
static void until_told(void) {
    say("started");
    while (access("stop", F_OK)) {
        enqueue(DETECTOR);
        usleep(1000);
    }
    for (long n = 0; n < count; n++) enqueue(TRACKER);
    close(open("finished", O_CREAT | O_WRONLY, 0600));
}

/* Returns the exit status, if the program lives that long. */
static int end_as_is_the_habit(void) {
    if (has("exits-inside") || has("crashes")) {
        push(tensorrt, "ExecutionContext::enqueue");
        push(tensorrt, "/stem/Conv");
    }
    if (has("lingers")) {
        say("ready");
        pause();
    }
    if (has("faults")) {
        usleep(300000);
        raise(SIGSEGV);
    }
    if (has("crashes")) raise(SIGKILL);
    return has("exits-inside") ? 7 : 0;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    const char *scenario = argv[1];
    count = atol(argv[2]);
    habits = argv + 3;
    start_nvtx();
    if (!strcmp(scenario, "two-threads")) in_threads(2);
    if (!strcmp(scenario, "many-threads")) in_threads(MOST_THREADS);
    if (!strcmp(scenario, "unbalanced")) unbalanced();
    if (!strcmp(scenario, "flood")) flood();
    if (!strcmp(scenario, "serve")) serve();
    if (!strcmp(scenario, "paced")) at_twenty_thousand_a_second();
    if (!strcmp(scenario, "serve-on-two-threads")) serve_on_two_threads();
    if (!strcmp(scenario, "two-builds")) serve_two_builds();
    if (!strcmp(scenario, "beside-captures")) serve_beside_captures();
    if (!strcmp(scenario, "pipeline")) run_a_pipeline();
    if (!strcmp(scenario, "fork")) fork_and_exec(argv[0], argv[2]);
    if (!strcmp(scenario, "until-told")) until_told();
    if (!strcmp(scenario, "descriptors")) return reuse_descriptors();
    return end_as_is_the_habit();
}
