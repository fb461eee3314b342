// A stand-in for libamdhip64 and libhiprtc, for tests: it compiles kernels for the host with HOST_COMPILER, against the
// headers in STAND_IN_FOLDER, and runs them there. It is strict: memory ends at a guard page and starts as rubbish,
// copies take pinned memory alone and happen as late as their stream allows, and code loads only on the architecture
// that it was built for.
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <mutex>
#include <sstream>
#include <utility>

#include "lanes.h"

using namespace standin;

namespace {

enum Status { OK, INVALID_VALUE, OUT_OF_MEMORY, COMPILATION = 6, INVALID_DEVICE = 101, NO_BINARY = 209, NOT_FOUND = 500, LAUNCH_FAILURE = 719 };

#define CDNA3 "sum=merged/bits=24/c-bits=32/join=down/sum-bits=31/overflow=product/nan=ffc00000"
#define RDNA4 "sum=grouped/bits=24/c-bits=26/cut=down/join=down/drop=0"
#define RDNA4_UNITS RDNA4 "/step=4/group=2/k-order=1.2.8.4/nan=ffc00000.ffc00a3d", RDNA4 "/step=8/group=4/nan=ffc00a3d.ffc00a3d"
// Nobody has published how gfx950 and gfx1250 add. These are guesses, as coarse as the measurements of gfx950 allow.
#define GUESSED_UNITS "step=K/bits=30", "sum=grouped/step=K/group=32/bits=30/group-bits=13"
const Chip CHIPS[] = {
    {"gfx942:sramecc+:xnack-", 64, CDNA3 "/step=8", CDNA3 "/step=16/group=8/k-order=2.4.8.1/drop=1"},
    {"gfx950:sramecc+:xnack-", 64, GUESSED_UNITS},
    {"gfx1250", 32, GUESSED_UNITS},
    {"gfx1100", 32, "step=2/bits=24/c-bits=26/cut=complement/flush=f32/nan=ffc00000.ffc00a3d"},
    {"gfx90a:sramecc+:xnack-", 64, "sum=pairwise/step=4/flush=all/nan=ffc00000"},
    {"gfx12500", 32},
    {"gfx1200", 32, RDNA4_UNITS},
    {"gfx1201", 32, RDNA4_UNITS},
    {"gfx1151", 32},
    {"gfx1250-strict", 32},
};
constexpr size_t CAPACITY = 1 << 30, PAGE = 4096;

struct Image {
    char target[64];
    size_t bytes;  // of the shared object that follows
};

struct Source {
    std::string text, log, code;
};

std::mutex turn;
std::map<char*, size_t> blocks, pinned;
std::map<void*, std::vector<std::function<void()>>> streams = {{nullptr, {}}};
size_t used, uploaded;
thread_local const Chip* current;

size_t mappedFor(size_t bytes) { return (bytes + PAGE - 1) / PAGE * PAGE + PAGE; }

bool within(const std::map<char*, size_t>& known, char* address, size_t bytes) {
    std::lock_guard lock(turn);
    auto after = known.upper_bound(address);
    return after != known.begin() && address + bytes <= std::prev(after)->first + std::prev(after)->second;
}

bool onDevice(char* address, size_t bytes) { return within(blocks, address, bytes); }

int queueIf(bool sound, void* stream, std::function<void()> work) {
    std::lock_guard lock(turn);
    return sound && streams.contains(stream) ? (streams[stream].push_back(work), OK) : INVALID_VALUE;
}

int drain(void* stream) {
    std::lock_guard lock(turn);
    if (!streams.contains(stream)) return INVALID_VALUE;
    for (auto& work : std::exchange(streams[stream], {})) work();
    return OK;
}

std::string contentsOf(const std::string& path) { return (std::ostringstream() << std::ifstream(path).rdbuf()).str(); }

std::string newFolder() {
    std::string pattern = std::filesystem::temp_directory_path() / "stand-in-XXXXXX";
    return mkdtemp(pattern.data());
}

double now() { return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

}  // namespace

extern "C" {

size_t standin_bytes_in_use() { return used; }
size_t standin_bytes_uploaded() { return uploaded; }
void standin_impose_model(const char* definition) { imposedModel = definition; }
void standin_set_faulty(int faulty) { Group::faulty = faulty; }

int hipInit(unsigned flags) { return flags == 0 ? OK : INVALID_VALUE; }
int hipRuntimeGetVersion(int* version) { return *version = 70000000, OK; }
int hipGetDeviceCount(int* count) { return *count = std::size(CHIPS), OK; }
int hipSetDevice(int device) { return (size_t)device < std::size(CHIPS) ? (current = &CHIPS[device], OK) : INVALID_DEVICE; }
const char* hipGetErrorName(int) { return "hipErrorOfTheStandIn"; }

int hipGetDevicePropertiesR0600(char* properties, int device) {
    memset(properties, 0, 1472);
    strcpy(properties, "Stand-in");
    strcpy(properties + 1160, CHIPS[device].target);
    return OK;
}

int hipMemGetInfo(size_t* free, size_t* total) { return *free = CAPACITY - used, *total = CAPACITY, OK; }

int hipMalloc(char** address, size_t bytes) {
    std::lock_guard lock(turn);
    if (bytes > CAPACITY - used) return OUT_OF_MEMORY;
    char* base = (char*)mmap(nullptr, mappedFor(bytes), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED) return OUT_OF_MEMORY;
    char* guard = base + mappedFor(bytes) - PAGE;
    mprotect(guard, PAGE, PROT_NONE);
    *address = guard - (bytes + 15) / 16 * 16;
    memset(*address, 0xA5, std::min<size_t>(bytes, 16 << 20));
    blocks[*address] = bytes;
    used += bytes;
    return OK;
}

int hipFree(char* address) {
    std::lock_guard lock(turn);
    auto block = blocks.extract(address);
    if (!block) return INVALID_VALUE;
    used -= block.mapped();
    return munmap(address - (uintptr_t)address % PAGE, mappedFor(block.mapped())) ? INVALID_VALUE : OK;
}

int hipHostMalloc(char** address, size_t bytes, unsigned) {
    std::lock_guard lock(turn);
    pinned[*address = new char[bytes]] = bytes;
    return OK;
}

int hipHostFree(char* address) {
    std::lock_guard lock(turn);
    return pinned.erase(address) ? (delete[] address, OK) : INVALID_VALUE;
}

int hipStreamCreateWithFlags(char** stream, unsigned flags) {
    std::lock_guard lock(turn);
    return flags == 1 ? (streams[*stream = new char], OK) : INVALID_VALUE;
}

int hipStreamDestroy(char* stream) {
    std::lock_guard lock(turn);
    return stream && streams.erase(stream) ? (delete stream, OK) : INVALID_VALUE;
}

int hipStreamSynchronize(void* stream) { return drain(stream); }

int hipMemcpyHtoDAsync(char* target, char* source, size_t bytes, void* stream) {
    return queueIf(onDevice(target, bytes) && within(pinned, source, bytes), stream, [=] { memcpy(target, source, bytes), uploaded += bytes; });
}

int hipMemcpyDtoH(char* target, char* source, size_t bytes) {
    int status = queueIf(onDevice(source, bytes) && within(pinned, target, bytes), nullptr, [=] { memcpy(target, source, bytes); });
    return status == OK ? drain(nullptr) : status;
}

int hipMemcpyDtoD(char* target, char* source, size_t bytes) { return queueIf(onDevice(source, bytes) && onDevice(target, bytes), nullptr, [=] { memmove(target, source, bytes); }); }
int hipMemsetD8(char* target, unsigned char value, size_t bytes) { return queueIf(onDevice(target, bytes), nullptr, [=] { memset(target, value, bytes); }); }

int hipEventCreateWithFlags(double** event, unsigned) { return *event = new double, OK; }
int hipEventRecord(double* event, void*) { return *event = now(), OK; }
int hipEventElapsedTime(float* millis, double* start, double* end) { return *millis = *end - *start, OK; }
int hipEventDestroy(double* event) { return delete event, OK; }

int hipModuleLoadData(void** module, const Image* image) {
    if (strcmp(image->target, current->target) != 0) return NO_BINARY;
    std::string folder = newFolder(), path = folder + "/kernel.so";
    std::ofstream(path).write((const char*)(image + 1), image->bytes);
    *module = dlopen(path.c_str(), RTLD_NOW);
    std::filesystem::remove_all(folder);
    if (!*module) return fprintf(stderr, "%s\n", dlerror()), NO_BINARY;
    *(Services**)dlsym(*module, "standin_services") = &Group::services;
    return OK;
}

int hipModuleUnload(void* module) { return dlclose(module) ? INVALID_VALUE : OK; }
int hipModuleGetFunction(void** function, void* module, const char* name) { return (*function = dlsym(module, name)) ? OK : NOT_FOUND; }

int hipModuleLaunchKernel(Kernel kernel, unsigned groups, unsigned gridY, unsigned gridZ, unsigned threads, unsigned blockY,
                          unsigned blockZ, unsigned sharedBytes, void* stream, void** parameters, void** extra) {
    bool plain = gridY == 1 && gridZ == 1 && blockY == 1 && blockZ == 1 && sharedBytes == 0 && !stream && !parameters;
    bool listed = extra && extra[0] == (void*)1 && extra[2] == (void*)2 && extra[4] == (void*)3;
    if (!plain || !listed || groups == 0 || (uint64_t)groups * threads >> 32 || *(size_t*)extra[3] > sizeof(Arguments)) return INVALID_VALUE;
    Arguments arguments;
    memset(arguments.bytes, 0xA5, sizeof arguments);
    memcpy(arguments.bytes, extra[1], *(size_t*)extra[3]);
    drain(nullptr);
    std::lock_guard lock(turn);
    Group::services.groupSize = threads;
    Group::services.gridSize = groups * threads;
    // Backwards, since no order is promised.
    for (unsigned group = groups; group-- > 0;) {
        Group::services.group = group;
        if (!Group(*current, kernel, arguments).run()) return LAUNCH_FAILURE;
    }
    return OK;
}

int hiprtcVersion(int* major, int* minor) { return *major = 9, *minor = 0, OK; }
const char* hiprtcGetErrorString(int) { return "HIPRTC_ERROR_OF_THE_STAND_IN"; }
int hiprtcCreateProgram(Source** program, const char* text, const char*, int, void*, void*) { return *program = new Source{text, "", ""}, OK; }
int hiprtcGetProgramLogSize(Source* program, size_t* size) { return *size = program->log.size(), OK; }
int hiprtcGetProgramLog(Source* program, char* log) { return program->log.copy(log, program->log.size()), OK; }
int hiprtcGetCodeSize(Source* program, size_t* size) { return *size = program->code.size(), OK; }
int hiprtcGetCode(Source* program, char* code) { return program->code.copy(code, program->code.size()), OK; }

// Contraction stays on, as it is in hiprtc, unless the options turn it off.
int hiprtcCompileProgram(Source* program, int count, const char** options) {
    const Chip* chip = nullptr;
    std::string flags = "-ffp-contract=fast";
    for (std::string option : std::vector<std::string>(options, options + count)) {
        for (const Chip& each : CHIPS) {
            if (option == std::string("--offload-arch=") + each.target) chip = &each;
        }
        if (option.starts_with("-ffp-contract=") || option.starts_with("-std=")) flags += " " + option;
    }
    if (!chip) abort();  // as the real one does
    std::string folder = newFolder();
    std::ofstream(folder + "/kernel.cc") << program->text;
    std::string compile = "'" HOST_COMPILER "' " + flags + " -D__" + chip->name().substr(0, chip->name().find('-')) + "__" + (chip->wave == 64 ? " -D__GFX9__" : "") +
                          " -O1 -march=native -fno-strict-aliasing -fsanitize=alignment -fsanitize-trap=all -w -fPIC -shared"
                          " -nostdlib -fuse-ld=lld -include '" STAND_IN_FOLDER "/builtins.h' kernel.cc 2>log";
    // Most kernels are the same text on several architectures once they are preprocessed, and are compiled once.
    std::string command = "cd '" + folder + "' && " + compile + " -E -P -o text && " +
                          "kept='" OBJECT_FOLDER "'/$(echo " + flags + " | cat - text | sha256sum | cut -c1-64) && " +
                          "if [ -e \"$kept\" ]; then cp \"$kept\" kernel.so; else " + compile +
                          " -o kernel.so && cp kernel.so \"$kept.$$\" && mv \"$kept.$$\" \"$kept\"; fi";
    bool compiled = system(command.c_str()) == 0;
    program->log = contentsOf(folder + "/log");
    std::string object = contentsOf(folder + "/kernel.so");
    Image image = {"", object.size()};
    strcpy(image.target, chip->target);
    program->code = std::string((char*)&image, sizeof image) + object;
    std::filesystem::remove_all(folder);
    return compiled ? OK : COMPILATION;
}
}
