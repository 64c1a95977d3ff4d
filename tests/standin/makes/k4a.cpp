// An Azure Kinect's device calls. Captures, images, calibration and playback are those of the real libk4a.
#include <fstream>
#include <iterator>
#include <string>

#include "k4a.h"

struct Config {
    int color_format, color_resolution, depth_mode, camera_fps;
    bool synchronized_images_only;
    int32_t depth_delay_off_color_usec, wired_sync_mode;
    uint32_t subordinate_delay_off_master_usec;
    bool disable_streaming_indicator;
};
struct Device { int index; Ticker ticker; bool is_started; Config config; };
typedef void Log(void *context, int level, const char *file, int line, const char *message);

static Log *handler;
static bool is_open[2];

static std::string contents(const char *variable) {
    std::ifstream file(getenv(variable), std::ios::binary);
    return std::string(std::istreambuf_iterator<char>(file), {});
}

static int fail(const char *cause) {
    REQUIRE(getenv("K4A_ENABLE_LOG_TO_STDOUT") && !option("K4A_ENABLE_LOG_TO_STDOUT"));  // or the real one would print
    for (const char *line : {cause, "depthmcu_create(index, &device->depthmcu) returned failure in k4a_device_open()"})
        if (handler) handler(nullptr, 1, __FILE__, __LINE__, line);
    return FAILED;
}

EXPORT int k4a_set_debug_message_handler(Log *given, void *, int) { return handler = given, 0; }
EXPORT uint32_t k4a_device_get_installed_count() { return camera_count(); }

EXPORT int k4a_device_open(uint32_t index, Device **made) {
    if (int(index) >= camera_count()) return fail("Unable to open LIBUSB at index 0 ");
    if (state() == DENIED) return fail("libusb_open(usbcmd->dev) returned LIBUSB_ERROR_ACCESS in find_libusb_device ");
    if (state() == BUSY || is_open[index])
        return fail("libusb device(s) are all unavalable. Is the device being used by another application?");
    *made = new Device{int(index), start_ticker()};
    return is_open[index] = true, own(1), 0;
}
EXPORT void k4a_device_close(Device *device) {
    REQUIRE(!device->is_started);
    is_open[device->index] = false, delete device, own(-1);
}
EXPORT int k4a_device_get_serialnum(Device *device, char *serial, size_t *size) {
    REQUIRE(*size >= 13);
    return *size = 13, strcpy(serial, device->index ? "002222222222" : "001111111111"), 0;
}
EXPORT int k4a_device_get_calibration(Device *, int depth_mode, int color_resolution, Calibration *made) {
    std::string raw = contents("STANDIN_CALIBRATION");
    return k4a_calibration_get_from_raw(raw.data(), raw.size() + 1, depth_mode, color_resolution, made);
}

EXPORT int k4a_device_start_cameras(Device *device, const Config *config) {
    REQUIRE(!device->is_started && (config->depth_mode || config->color_resolution));
    REQUIRE(config->color_format == MJPG && config->camera_fps >= 0 && config->camera_fps <= 2);
    REQUIRE(config->camera_fps < 2 || (config->depth_mode != 4 && config->color_resolution != 6));
    REQUIRE(!config->wired_sync_mode && !config->depth_delay_off_color_usec && !config->subordinate_delay_off_master_usec);
    if (state() == UNPOWERED) return fail("Error calling libusb_bulk_transfer for tx, result:LIBUSB_ERROR_IO");
    if (option("STANDIN_NO_USB_MEMORY")) return fail("Error calling libusb_submit_transfer for tx, result:LIBUSB_ERROR_NO_MEM");
    if (option("STANDIN_NO_OPENGL")) return fail("Depth engine create and initialize failed with error code: 204.");
    device->ticker = start_ticker(), device->ticker.kept = 7;  // as the real one's queue
    return device->config = *config, device->is_started = true, 0;
}
EXPORT void k4a_device_stop_cameras(Device *device) { REQUIRE(device->is_started), device->is_started = false; }

static void stamp(void *image, long frame) { k4a_image_set_device_timestamp_usec(image, 200000 + frame * 100000 / 3); }

static void *played_capture(long frame) {
    void *playback, *capture;
    REQUIRE(!k4a_playback_open(getenv("STANDIN_MKV"), &playback) && !k4a_playback_get_next_capture(playback, &capture));
    for (auto image_of : {k4a_capture_get_depth_image, k4a_capture_get_ir_image, k4a_capture_get_color_image}) {
        void *image = image_of(capture);
        stamp(image, frame), k4a_image_release(image);
    }
    return k4a_playback_close(playback), capture;
}

static void add(void *capture, void set(void *, void *), void *image, long frame) {
    stamp(image, frame), set(capture, image), k4a_image_release(image);
}

static void *drawn_capture(const Config &config, long frame) {
    static const int sizes[][2] = {{}, {320, 288}, {640, 576}, {512, 512}, {1024, 1024}};
    static const std::string jpeg = contents("STANDIN_JPEG");
    auto [width, height] = sizes[config.depth_mode];
    void *capture;
    k4a_capture_create(&capture);
    for (int format : {DEPTH16, IR16}) {
        if (!width || frame == 2) break;  // a capture may lack any image
        void *image = counted_image(format, width, height, 2 * width, 2 * width * height);
        draw_words((uint16_t *)k4a_image_get_buffer(image), width, height, 0, format == IR16 ? 4000 : BOARD_MM, WALL_MM);
        add(capture, format == IR16 ? k4a_capture_set_ir_image : k4a_capture_set_depth_image, image, frame);
    }
    if (config.color_resolution && frame != 3) {
        void *image = counted_image(MJPG, 1280, 720, 0, jpeg.size());
        memcpy(k4a_image_get_buffer(image), jpeg.data(), jpeg.size());
        add(capture, k4a_capture_set_color_image, image, frame);
    }
    return capture;
}

EXPORT int k4a_device_get_capture(Device *device, void **capture, int32_t milliseconds) {
    REQUIRE(device->is_started && milliseconds >= 0);
    for (double give_up = seconds() + milliseconds / 1e3;; usleep(1000)) {
        if (is_dead(&device->ticker)) return fail("usb_cmd_libusb_cb(). Error LIBUSB transfer failed");
        if (long frame = due(&device->ticker))
            return *capture = getenv("STANDIN_MKV") ? played_capture(frame) : drawn_capture(device->config, frame), 0;
        if (seconds() > give_up) return TIMEOUT;
    }
}

EXPORT void standin_project(int column, int row, int millimeters, float *out) {
    Calibration calibration;
    float pixel[] = {float(column), float(row)}, point[3];
    int is_valid;
    k4a_device_get_calibration(nullptr, 2, 1, &calibration);
    k4a_calibration_2d_to_3d(&calibration, pixel, millimeters, 0, 0, point, &is_valid);
    k4a_calibration_3d_to_2d(&calibration, point, 0, 1, out + 2, &is_valid);
    out[0] = -point[0], out[1] = -point[1];
}
