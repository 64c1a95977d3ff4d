/* How the body tracker starts on Windows: it asks for directml.dll and for a CUDA library by their bare names.
 * With -DHELPER=N this is instead one of those libraries, whose `version` gives N. The SDK's own give 2. */
#include <windows.h>

#ifdef HELPER
__declspec(dllexport) int version(void) { return HELPER; }
#else
typedef struct { int sensor_orientation, processing_mode, gpu_device_id; const char *model_path; } Config;

static int version_of(const char *name) {
    FARPROC version = GetProcAddress(LoadLibraryA(name), "version");
    return version ? (int)version() : 0;
}

__declspec(dllexport) int k4abt_tracker_create(void *calibration, Config config, void **made) {
    return version_of(config.processing_mode == 2 ? "cudnn64_8.dll" : "directml.dll") != 2 || !config.model_path;
}

#define UNUSED(name) __declspec(dllexport) void k4abt_##name(void) {}
UNUSED(tracker_enqueue_capture) UNUSED(tracker_pop_result) UNUSED(frame_release) UNUSED(frame_get_num_bodies)
UNUSED(frame_get_body_id) UNUSED(frame_get_body_skeleton) UNUSED(frame_get_body_index_map)
UNUSED(frame_get_device_timestamp_usec)
#endif
