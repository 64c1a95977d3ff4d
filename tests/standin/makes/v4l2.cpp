/* The kernel's side of USB webcams, for LD_PRELOAD, so that FFmpeg's real v4l2 code runs. See ../README.md.
 *
 * The folder STANDIN_DEV takes the place of /dev. Its file videoN describes a node:
 *     CAPABILITIES (in hexadecimal) BUS NAME
 *     FOURCC WIDTHxHEIGHT RATE...      one line for each size; the first is the camera's default
 * The file FOURCC-WIDTHxHEIGHT holds that mode's frames, each after its length. They repeat, and an empty one is damaged.
 * A file named stalled, crowded or terse makes the cameras send nothing, lack bandwidth or list no modes.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/videodev2.h>
#include <stdarg.h>
#include <sys/mman.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <string>
#include <vector>

#include "bench.h"

#define REAL(name) ((decltype(&name))dlsym(RTLD_NEXT, #name))

struct Mode {
    std::string code;
    unsigned width, height;
    std::vector<double> rates;
    unsigned fourcc() const { return v4l2_fourcc(code[0], code[1], code[2], code[3]); }
    size_t room() const { return (width * height * 2 + 4095) / 4096 * 4096; }
};

struct Handle {
    std::string node, bus, name;
    unsigned capabilities;
    long plug;
    bool blocks, has_buffers = false, streams = false;
    std::vector<Mode> modes;
    Mode mode;
    double rate, began;
    long next;
    std::deque<unsigned> queued;
    std::ifstream frames;
};

enum { BUFFERS = 32, LAST_NODE = 15 };
static std::recursive_mutex lock;
static const pid_t process = getpid();
/* Files are opened and closed before this library starts and after it ends, so these are made on demand and stay. */
static auto &handles() { static auto &all = *new std::map<int, Handle>; return all; }
static auto &listings() { static auto &all = *new std::map<DIR *, int>; return all; }

static std::string in_folder(const std::string &name) { return getenv("STANDIN_DEV") + ("/" + name); }
static bool exists(const std::string &name) { return !access(in_folder(name).c_str(), F_OK); }
static bool is_attached(const std::string &node) { return state() != UNPLUGGED && exists(node); }
static int failing(int code) { return errno = code, -1; }

EXPORT DIR *opendir(const char *path) {
    DIR *folder = REAL(opendir)(path);
    std::lock_guard guard(lock);
    if (!strcmp(path, "/dev")) listings()[folder] = LAST_NODE;
    return folder;
}

EXPORT int closedir(DIR *folder) {
    std::lock_guard guard(lock);
    listings().erase(folder);
    return REAL(closedir)(folder);
}

/* As in the real /dev, the newest node comes first. */
EXPORT struct dirent64 *readdir64(DIR *folder) {
    std::lock_guard guard(lock);
    if (!listings().count(folder)) return REAL(readdir64)(folder);
    static thread_local struct dirent64 entry;
    for (int &number = listings()[folder]; number >= 0;) {
        snprintf(entry.d_name, sizeof entry.d_name, "video%d", number--);
        if (is_attached(entry.d_name)) return entry.d_ino = 1, entry.d_type = DT_CHR, &entry;
    }
    return errno = 0, nullptr;
}
EXPORT struct dirent *readdir(DIR *folder) { return (struct dirent *)readdir64(folder); }

static int open_node(const std::string &node, int flags) {
    if (!is_attached(node)) return failing(ENOENT);
    if (state() == DENIED) return failing(EACCES);
    std::lock_guard guard(lock);
    int file = memfd_create("webcam", MFD_CLOEXEC);
    Handle &handle = handles()[file];
    handle.node = node, handle.plug = plug(), handle.blocks = !(flags & O_NONBLOCK);
    std::ifstream description(in_folder(node));
    description >> std::hex >> handle.capabilities >> handle.bus >> std::ws;
    getline(description, handle.name);
    for (std::string line; getline(description, line);) {
        std::istringstream words(line);
        Mode &mode = handle.modes.emplace_back();
        char by;
        words >> mode.code >> mode.width >> by >> mode.height;
        for (double rate; words >> rate;) mode.rates.push_back(rate);
    }
    if (!handle.modes.empty()) handle.mode = handle.modes[0], handle.rate = handle.mode.rates[0];
    return own(1), file;
}

#define OPENER(name)                                                             \
    EXPORT int name(const char *path, int flags, ...) {                          \
        va_list more;                                                            \
        va_start(more, flags);                                                   \
        int mode = va_arg(more, int);                                            \
        va_end(more);                                                            \
        if (strncmp(path, "/dev/video", 10)) return REAL(name)(path, flags, mode); \
        return open_node(path + 5, flags);                                       \
    }
OPENER(open)
OPENER(open64)

EXPORT int close(int file) {
    if (getpid() == process) { /* a forked child may have inherited the lock while it was held */
        std::lock_guard guard(lock);
        own(-(int)handles().erase(file));
    }
    return REAL(close)(file);
}

static bool is_dead(const Handle &handle) { return handle.plug != plug() || !exists(handle.node); }

static bool is_taken(const Handle &handle) {
    for (auto &[file, other] : handles())
        if (&other != &handle && other.node == handle.node && other.has_buffers && !is_dead(other)) return true;
    return state() == BUSY;
}

static std::vector<const Mode *> modes_of(const Handle &handle, unsigned fourcc) {
    std::vector<const Mode *> found;
    for (auto &mode : handle.modes)
        if (mode.fourcc() == fourcc) found.push_back(&mode);
    return found;
}

static v4l2_fract interval_of(double rate) { return {1000, (unsigned)lround(1000 * rate)}; }

/* As uvcvideo does, it answers a format that it lacks with its first, and a size or a rate with the nearest. */
static void set_format(Handle &handle, const v4l2_pix_format &asked) {
    auto modes = modes_of(handle, asked.pixelformat);
    if (modes.empty()) modes = modes_of(handle, handle.modes[0].fourcc());
    auto miss = [&](const Mode *mode) { return labs((long)mode->width - asked.width) + labs((long)mode->height - asked.height); };
    handle.mode = **std::min_element(modes.begin(), modes.end(), [&](auto a, auto b) { return miss(a) < miss(b); });
    handle.rate = handle.mode.rates[0];
}

static void set_rate(Handle &handle, const v4l2_fract &asked) {
    auto miss = [&](double rate) { return fabs(rate - (double)asked.denominator / asked.numerator); };
    auto &rates = handle.mode.rates;
    handle.rate = *std::min_element(rates.begin(), rates.end(), [&](auto a, auto b) { return miss(a) < miss(b); });
}

static int take_frame(int file, Handle &handle, v4l2_buffer &buffer) {
    REQUIRE(handle.streams && !handle.queued.empty());
    long newest = (long)((seconds() - handle.began) * handle.rate);
    if (handle.next > newest || exists("stalled")) return failing(EAGAIN);
    handle.next = std::max(handle.next, newest - 1);
    double time = handle.began + handle.next++ / handle.rate;
    buffer.timestamp = {(time_t)time, (suseconds_t)(fmod(time, 1) * 1e6)};
    buffer.index = handle.queued.front(), handle.queued.pop_front();
    if (handle.frames.peek() == EOF) handle.frames.clear(), handle.frames.seekg(0);
    REQUIRE(handle.frames.read((char *)&buffer.bytesused, 4) && buffer.bytesused <= handle.mode.room());
    std::string pixels(buffer.bytesused, 0);
    handle.frames.read(pixels.data(), pixels.size());
    REQUIRE(pwrite(file, pixels.data(), pixels.size(), buffer.index * handle.mode.room()) == (ssize_t)pixels.size());
    buffer.flags = V4L2_BUF_FLAG_TIMESTAMP_MONOTONIC | (pixels.empty() ? V4L2_BUF_FLAG_ERROR : 0);
    return 0;
}

static int list(Handle &handle, unsigned request, void *argument) {
    if (exists("terse")) return failing(ENOTTY);
    if (request == VIDIOC_ENUM_FMT) {
        auto &format = *(v4l2_fmtdesc *)argument;
        std::vector<unsigned> codes;
        for (auto &mode : handle.modes)
            if (!std::count(codes.begin(), codes.end(), mode.fourcc())) codes.push_back(mode.fourcc());
        if (format.type != V4L2_BUF_TYPE_VIDEO_CAPTURE || format.index >= codes.size()) return failing(EINVAL);
        return format.pixelformat = codes[format.index], 0;
    }
    if (request == VIDIOC_ENUM_FRAMESIZES) {
        auto &size = *(v4l2_frmsizeenum *)argument;
        auto modes = modes_of(handle, size.pixel_format);
        if (size.index >= modes.size()) return failing(EINVAL);
        size.type = V4L2_FRMSIZE_TYPE_DISCRETE, size.discrete = {modes[size.index]->width, modes[size.index]->height};
        return 0;
    }
    auto &interval = *(v4l2_frmivalenum *)argument;
    for (auto mode : modes_of(handle, interval.pixel_format))
        if (mode->width == interval.width && mode->height == interval.height && interval.index < mode->rates.size())
            return interval.type = V4L2_FRMIVAL_TYPE_DISCRETE, interval.discrete = interval_of(mode->rates[interval.index]), 0;
    return failing(EINVAL);
}

static int answer(int file, Handle &handle, unsigned request, void *argument) {
    if (is_dead(handle)) return failing(ENODEV);
    if (request == VIDIOC_QUERYCAP) {
        auto &about = *(v4l2_capability *)argument = {};
        strncpy((char *)about.card, handle.name.c_str(), sizeof about.card - 1);
        strncpy((char *)about.bus_info, handle.bus.c_str(), sizeof about.bus_info - 1);
        about.device_caps = handle.capabilities;
        about.capabilities = handle.capabilities | V4L2_CAP_DEVICE_CAPS | V4L2_CAP_VIDEO_CAPTURE | V4L2_CAP_META_CAPTURE;
        return 0;
    }
    if (handle.modes.empty()) return failing(ENOTTY);
    auto &pixels = ((v4l2_format *)argument)->fmt.pix;
    auto &capture = ((v4l2_streamparm *)argument)->parm.capture;
    auto &buffer = *(v4l2_buffer *)argument;
    const Mode &mode = handle.mode;
    switch (request) {
    case VIDIOC_ENUM_FMT: case VIDIOC_ENUM_FRAMESIZES: case VIDIOC_ENUM_FRAMEINTERVALS:
        return list(handle, request, argument);
    case VIDIOC_G_INPUT:
        return *(int *)argument = 0;
    case VIDIOC_ENUMINPUT:
        return 0;
    case VIDIOC_S_FMT:
        if (is_taken(handle)) return failing(EBUSY);
        set_format(handle, pixels);
        [[fallthrough]];
    case VIDIOC_G_FMT:
        pixels = {mode.width, mode.height, mode.fourcc(), V4L2_FIELD_NONE};
        return 0;
    case VIDIOC_S_PARM:
        set_rate(handle, capture.timeperframe);
        [[fallthrough]];
    case VIDIOC_G_PARM:
        capture.capability = V4L2_CAP_TIMEPERFRAME, capture.timeperframe = interval_of(handle.rate);
        return 0;
    case VIDIOC_REQBUFS:
        handle.has_buffers = true, ((v4l2_requestbuffers *)argument)->count = BUFFERS;
        return ftruncate(file, BUFFERS * mode.room());
    case VIDIOC_QUERYBUF:
        buffer.length = mode.room(), buffer.m.offset = buffer.index * mode.room();
        return 0;
    case VIDIOC_QBUF:
        REQUIRE(buffer.index < BUFFERS && !std::count(handle.queued.begin(), handle.queued.end(), buffer.index));
        return handle.queued.push_back(buffer.index), 0;
    case VIDIOC_DQBUF:
        return take_frame(file, handle, buffer);
    case VIDIOC_STREAMON:
        if (exists("crowded")) return failing(ENOSPC);
        handle.frames.open(in_folder(mode.code + "-" + std::to_string(mode.width) + "x" + std::to_string(mode.height)));
        handle.streams = true, handle.began = seconds(), handle.next = 0;
        return 0;
    case VIDIOC_STREAMOFF:
        return handle.streams = false;
    }
    return failing(ENOTTY);
}

EXPORT int ioctl(int file, unsigned long request, ...) {
    va_list more;
    va_start(more, request);
    void *argument = va_arg(more, void *);
    va_end(more);
    for (std::unique_lock guard(lock); handles().count(file); guard.lock()) {
        Handle &handle = handles()[file];
        int result = answer(file, handle, request, argument);
        if (result >= 0 || errno != EAGAIN || !handle.blocks) return result;
        guard.unlock(), usleep(2000);
    }
    REQUIRE((unsigned)request != VIDIOC_QBUF); /* a buffer that was given back after its camera had closed */
    return REAL(ioctl)(file, request, argument);
}
