// libfreenect2's classes, with the methods in the order of its headers. -DRELEASE=0 gives 0.2.0, and 1 gives 0.2.1.
#include <atomic>
#include <string>
#include <thread>
#include <vector>

#include "bench.h"

#define NEVER { REQUIRE(!"called"); abort(); }

namespace libfreenect2 {

class Logger;
static bool is_quiet;
void setGlobalLogger(Logger *logger) { is_quiet = !logger; }

class Frame {
public:
    enum Type { Color = 1, Ir = 2, Depth = 4 };
    enum Format { Float = 2, BGRX = 4, RGBX = 5 };
    size_t width, height, bytes_per_pixel = 4;
    unsigned char *data;
    uint32_t timestamp = 0, sequence = 0;
    float exposure = 1, gain = 1, gamma = 1;
    uint32_t status = 0;
    Format format;
    Frame(size_t w, size_t h, Format f) : width(w), height(h), data(new unsigned char[w * h * 4]), format(f) {}
    virtual ~Frame() { delete[] data; }
};

class FrameListener {
public:
    virtual ~FrameListener() {}
    virtual bool onNewFrame(Frame::Type type, Frame *frame) = 0;
};

class Freenect2Device {
public:
    // Each cubic's terms: xxx, yyy, xxy, xyy, xx, yy, xy, x, y, 1.
    struct ColorCameraParams { float fx, fy, cx, cy, shift_d, shift_m, mx[10], my[10]; };
    struct IrCameraParams { float fx, fy, cx, cy, k1, k2, k3, p1, p2; };
    struct Config { float MinDepth, MaxDepth; bool EnableBilateralFilter, EnableEdgeAwareFilter; };
    static constexpr IrCameraParams IR = {366.4f, 365.9f, 258.2f, 207.7f, 0.0905f, -0.2689f, 0.0951f, 0.0004f, -0.0003f};
    static constexpr ColorCameraParams COLOR = {
        1081.37f, 1081.37f, 959.5f, 539.5f, 863, 52,
        {0.0005f, 0.00002f, 0.00003f, 0.0006f, 0.0004f, 0.0001f, -0.0002f, 0.6391f, 0.0021f, 0.1412f},
        {0.00001f, 0.0007f, 0.0005f, 0.00002f, -0.0001f, 0.0002f, 0.0003f, -0.0019f, 0.6388f, 0.0153f}};

    virtual ~Freenect2Device() { REQUIRE(is_closed); }
    virtual std::string getSerialNumber() NEVER
    virtual std::string getFirmwareVersion() NEVER
    virtual ColorCameraParams getColorCameraParams() { return is_started ? COLOR : ColorCameraParams{}; }
    virtual IrCameraParams getIrCameraParams() { return is_started ? IR : IrCameraParams{}; }
    virtual void setColorCameraParams(const ColorCameraParams &) NEVER
    virtual void setIrCameraParams(const IrCameraParams &) NEVER
    virtual void setConfiguration(const Config &given) { REQUIRE(!is_started), config = given; }
    virtual void setColorFrameListener(FrameListener *listener) { color_listener = listener; }
    virtual void setIrAndDepthFrameListener(FrameListener *listener) { depth_listener = listener; }
#if RELEASE
    virtual void setColorAutoExposure(float) NEVER
    virtual void setColorSemiAutoExposure(float) NEVER
    virtual void setColorManualExposure(float, float) NEVER
    virtual void setColorSetting(int, uint32_t) NEVER
    virtual void setColorSetting(int, float) NEVER
    virtual uint32_t getColorSetting(int) NEVER
    virtual float getColorSettingFloat(int) NEVER
    virtual void setLedStatus(int) NEVER
#endif
    virtual bool start() { return startStreams(true, true); }
    virtual bool startStreams(bool rgb, bool depth) {
        REQUIRE(!is_started && !is_closed && (rgb || depth));
        if (option("STANDIN_NO_USB_MEMORY")) return false;
        is_started = true;
        thread = std::thread([=] { run(rgb, depth); });
        return true;
    }
    virtual bool stop() { return REQUIRE(is_started), is_started = false, thread.join(), true; }
    virtual bool close() { return REQUIRE(!is_started && !is_closed), is_closed = true; }

private:
    Config config = {0.5f, 4.5f, true, true};
    FrameListener *color_listener = nullptr, *depth_listener = nullptr;
    std::atomic<bool> is_started{false};
    bool is_closed = false;
    std::thread thread;

    // An unplug raises nothing: the frames just stop.
    void run(bool has_color, bool has_depth) {
        static Frame color(1920, 1080, RELEASE ? Frame::BGRX : Frame::RGBX);
        static bool is_drawn = (draw_color(color.data, 1920, 1080, 1, 4, RELEASE ? 2 : 0), true);
        Frame depth(512, 424, Frame::Float), ir(512, 424, Frame::Float);
        auto *millimeters = (float *)depth.data;
        for (int at = 0; at < 512 * 424; at++) {
            millimeters[at] = is_board(at, 512, 424, 1) ? BOARD_MM - 0.3f : WALL_MM;
            ((float *)ir.data)[at] = is_board(at, 512, 424, 1) ? 65535 : 900;
        }
        depth.status = ir.status = option("STANDIN_BAD_DECODER");
        millimeters[0] = NAN, millimeters[1] = -1, millimeters[2] = config.MaxDepth > 7 ? 7000 : 0;
        for (Ticker ticker = start_ticker(); is_started && is_drawn; usleep(2000)) {
            long frame = is_dead(&ticker) ? 0 : due(&ticker);
            if (!frame) continue;
            color.timestamp = depth.timestamp = ir.timestamp = (frame - 30) * 800 / 3;  // wraps after a second
            if (has_depth) REQUIRE(!depth_listener->onNewFrame(Frame::Ir, &ir) && !depth_listener->onNewFrame(Frame::Depth, &depth));
            if (has_color) REQUIRE(!color_listener->onNewFrame(Frame::Color, &color));
        }
    }
};

// The library exports a class for each decoder that it was built with. Here 0.2.0 has OpenGL, and 0.2.1 OpenCL too.
struct OpenGLPacketPipeline { OpenGLPacketPipeline(void *parent, bool debug); };
OpenGLPacketPipeline::OpenGLPacketPipeline(void *, bool) {
    if (!getenv("DISPLAY") || option("STANDIN_NO_OPENGL")) exit(-1);  // as the real one does, with only a line in its log
}
#if RELEASE
struct OpenCLPacketPipeline { OpenCLPacketPipeline(int device); };
OpenCLPacketPipeline::OpenCLPacketPipeline(int) {}
#endif

class Freenect2 {
public:
    Freenect2(void *usb_context);
    virtual ~Freenect2();
    int enumerateDevices();
    std::string getDeviceSerialNumber(int index);
    Freenect2Device *openDevice(int index);

private:
    Freenect2Device *device = nullptr;
};
Freenect2::Freenect2(void *usb_context) { REQUIRE(is_quiet && !usb_context), own(1); }
Freenect2::~Freenect2() { delete device, own(-1); }
int Freenect2::enumerateDevices() { return camera_count(); }
std::string Freenect2::getDeviceSerialNumber(int index) { return index ? "002222222222" : "001111111111"; }
Freenect2Device *Freenect2::openDevice(int index) {
    REQUIRE(!device);
    std::string decoder = getenv("LIBFREENECT2_PIPELINE") ?: "";
    if (decoder != "cpu" && !(RELEASE && decoder == "cl")) OpenGLPacketPipeline(nullptr, false);
    return device = index < camera_count() && state() == PLUGGED ? new Freenect2Device : nullptr;
}

#if RELEASE
struct Freenect2Replay { Freenect2Replay(); };
Freenect2Replay::Freenect2Replay() {}
#endif

class Registration {
public:
    Registration(Freenect2Device::IrCameraParams, Freenect2Device::ColorCameraParams);
    ~Registration();
    void apply(int column, int row, float millimeters, float &u, float &v) const;

private:
    std::pair<Freenect2Device::IrCameraParams, Freenect2Device::ColorCameraParams> *lenses;
};

static void to_color(const Freenect2Device::IrCameraParams &ir, const Freenect2Device::ColorCameraParams &color,
                     float column, float row, float millimeters, float &u, float &v) {
    float x = (column - ir.cx) / 100, y = (row - ir.cy) / 100, across = 0, down = 0;
    float terms[] = {x * x * x, y * y * y, x * x * y, x * y * y, x * x, y * y, x * y, x, y, 1};
    for (int at = 0; at < 10; at++) across += terms[at] * color.mx[at], down += terms[at] * color.my[at];
    u = across / 0.002199f + color.fx * color.shift_m * (1 / millimeters - 1 / color.shift_d) + color.cx;
    v = down / 0.002199f + color.cy;
}

Registration::Registration(Freenect2Device::IrCameraParams ir, Freenect2Device::ColorCameraParams color)
    : lenses(new std::pair(ir, color)) { own(1); }
Registration::~Registration() { delete lenses, own(-1); }
void Registration::apply(int column, int row, float millimeters, float &u, float &v) const {
    REQUIRE(column >= 0 && column < 512 && row >= 0 && row < 424);
    to_color(lenses->first, lenses->second, column, row, millimeters, u, v);
}

// As the library does it: find the undistorted pixel that is read from this one, and count its center as a half.
EXPORT void standin_project(int column, int row, int millimeters, float *out) {
    const auto &ir = Freenect2Device::IR;
    double x = 0, y = 0;
    for (int step = 0; step < 100; step++) {
        double q = x * x + y * y, scale = 1 + q * (ir.k1 + q * (ir.k2 + q * ir.k3));
        x += (column - ir.cx) / ir.fx - (x * scale + ir.p2 * (q + 2 * x * x) + 2 * ir.p1 * x * y);
        y += (row - ir.cy) / ir.fy - (y * scale + ir.p1 * (q + 2 * y * y) + 2 * ir.p2 * x * y);
    }
    out[0] = (x + 0.5 / ir.fx) * millimeters, out[1] = -(y + 0.5 / ir.fy) * millimeters;
    to_color(ir, Freenect2Device::COLOR, x * ir.fx + ir.cx, y * ir.fy + ir.cy, millimeters, out[2], out[3]);
}

}  // namespace libfreenect2
