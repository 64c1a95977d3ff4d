/* Webcams as DirectShow source filters, under Wine, so that FFmpeg's real dshow code runs. See ../README.md.
 *
 * tests/drivers/windows_jobs.py registers it. Wine has no microphone here, as many a desktop has none. It is set up by:
 *     STANDIN_MODES  "FOURCC WIDTH HEIGHT SHORTEST LONGEST;...", with a frame's length in ticks of 100 ns
 *     STANDIN_DEV    a folder whose file FOURCC-WIDTHxHEIGHT holds that mode's frame, after its length
 */
#define COBJMACROS
#define CONST_VTABLE
#define NO_DSHOW_STRSAFE
#include <dshow.h>
#include <stddef.h>

#include "bench.h"

static const GUID CAPTURE_PIN = {0xfb6c4281, 0x0353, 0x11d1, {0x90, 0x5f, 0x00, 0x00, 0xc0, 0xcc, 0x16, 0xba}};

typedef struct { char code[5]; int width, height, shortest, longest; } Mode;
typedef struct {
    IBaseFilter filter;
    IPin pin;
    IAMStreamConfig config;
    IKsPropertySet properties;
    IFilterGraph *graph;
    IPin *peer;
    IMemInputPin *input;
    HANDLE thread;
    volatile FILTER_STATE state;
    Mode modes[64], mode;
    int mode_count, ticks;
} Camera;
typedef struct { const void *methods; Camera *camera; ULONG place; } Cursor;
#define CAMERA_OF(member, pointer) ((Camera *)((char *)(pointer) - offsetof(Camera, member)))

/* Nothing is freed, so references need no count. */
static ULONG WINAPI uncounted(void *self) { return 1; }
static HRESULT WINAPI fine(void *self) { return S_OK; }
static HRESULT WINAPI lacking(void *self) { return E_NOTIMPL; }
static HRESULT WINAPI itself(void *self, REFIID id, void **found) { return *found = self, S_OK; }
static HRESULT give(void *object, void **found) { return *found = object, object ? S_OK : E_NOINTERFACE; }
#define UNKNOWN(query) (void *)query, (void *)uncounted, (void *)uncounted
#define FINE (void *)fine
#define LACKING (void *)lacking

static void describe(AM_MEDIA_TYPE *type, const Mode *mode, int ticks) {
    VIDEOINFOHEADER *video = memset(CoTaskMemAlloc(sizeof *video), 0, sizeof *video);
    DWORD fourcc = *(DWORD *)mode->code;
    video->AvgTimePerFrame = ticks;
    video->bmiHeader = (BITMAPINFOHEADER){sizeof video->bmiHeader, mode->width, mode->height, 1, 16, fourcc, 2 * mode->width * mode->height};
    *type = (AM_MEDIA_TYPE){MEDIATYPE_Video, MEDIASUBTYPE_YUY2, .formattype = FORMAT_VideoInfo, .cbFormat = sizeof *video, .pbFormat = (BYTE *)video};
    type->subtype.Data1 = fourcc;
}

static AM_MEDIA_TYPE *new_type(const Mode *mode, int ticks) {
    AM_MEDIA_TYPE *type = CoTaskMemAlloc(sizeof *type);
    return describe(type, mode, ticks), type;
}

/* ---- Lists of the one pin, and of the one format that is set ---- */
static HRESULT WINAPI cursor_reset(Cursor *cursor) { return cursor->place = 0, S_OK; }
static HRESULT next(Cursor *cursor, void *item, void **items, ULONG *count) {
    BOOL has_one = !cursor->place++;
    if (count) *count = has_one;
    return has_one ? (*items = item, S_OK) : S_FALSE;
}
static HRESULT WINAPI next_pin(Cursor *cursor, ULONG most, void **pins, ULONG *count) { return next(cursor, &cursor->camera->pin, pins, count); }
static HRESULT WINAPI next_type(Cursor *cursor, ULONG most, void **types, ULONG *count) {
    return next(cursor, new_type(&cursor->camera->mode, cursor->camera->ticks), types, count);
}
static const void *pin_list[] = {UNKNOWN(itself), next_pin, LACKING, cursor_reset, LACKING};
static const void *type_list[] = {UNKNOWN(itself), next_type, LACKING, cursor_reset, LACKING};
static HRESULT new_cursor(const void *methods, Camera *camera, void **made) {
    *(Cursor *)(*made = malloc(sizeof(Cursor))) = (Cursor){methods, camera, 0};
    return S_OK;
}

/* ---- Frames ---- */
typedef struct { const void *methods; BYTE *data; LONG size; REFERENCE_TIME time; } Sample;
static HRESULT WINAPI sample_data(Sample *sample, BYTE **data) { return *data = sample->data, S_OK; }
static LONG WINAPI sample_size(Sample *sample) { return sample->size; }
static HRESULT WINAPI sample_time(Sample *sample, REFERENCE_TIME *start, REFERENCE_TIME *end) { return *start = *end = sample->time, S_OK; }
static const void *sample_methods[19] = {UNKNOWN(itself), sample_data, sample_size, sample_time, [11] = sample_size};

static DWORD WINAPI send_frames(void *self) {
    Camera *camera = self;
    char path[MAX_PATH];
    sprintf(path, "%s/%s-%dx%d", getenv("STANDIN_DEV"), camera->mode.code, camera->mode.width, camera->mode.height);
    FILE *file = fopen(path, "rb");
    Sample sample = {sample_methods};
    REQUIRE(file && fread(&sample.size, 4, 1, file) && fread(sample.data = malloc(sample.size), sample.size, 1, file));
    fclose(file);
    long plugged = read_plug();
    for (double began = seconds(); camera->state == State_Running; Sleep(2)) {
        if (read_plug() != plugged) {
            IMediaEventSink *sink;
            REQUIRE(!IFilterGraph_QueryInterface(camera->graph, &IID_IMediaEventSink, (void **)&sink));
            IMediaEventSink_Notify(sink, EC_DEVICE_LOST, 0, 0), IMediaEventSink_Release(sink);
            break;
        }
        if ((seconds() - began) * 1e7 < sample.time + camera->ticks) continue;
        sample.time += camera->ticks;
        IMemInputPin_Receive(camera->input, (IMediaSample *)&sample);
    }
    return free(sample.data), 0;
}

/* ---- The pin ---- */
static HRESULT WINAPI pin_query(IPin *pin, REFIID id, void **found) {
    Camera *camera = CAMERA_OF(pin, pin);
    if (IsEqualGUID(id, &IID_IAMStreamConfig)) return give(&camera->config, found);
    if (IsEqualGUID(id, &IID_IKsPropertySet)) return give(&camera->properties, found);
    return give(IsEqualGUID(id, &IID_IPin) || IsEqualGUID(id, &IID_IUnknown) ? pin : NULL, found);
}
static HRESULT WINAPI pin_connect(IPin *pin, IPin *peer, const AM_MEDIA_TYPE *asked) {
    Camera *camera = CAMERA_OF(pin, pin);
    HRESULT result = IPin_ReceiveConnection(peer, pin, new_type(&camera->mode, camera->ticks));
    if (SUCCEEDED(result)) camera->peer = peer, IPin_QueryInterface(peer, &IID_IMemInputPin, (void **)&camera->input);
    return result;
}
static HRESULT WINAPI pin_disconnect(IPin *pin) {
    Camera *camera = CAMERA_OF(pin, pin);
    if (!camera->peer) return S_FALSE;
    return IMemInputPin_Release(camera->input), camera->peer = NULL, S_OK;
}
static HRESULT WINAPI pin_peer(IPin *pin, IPin **peer) {
    return (*peer = CAMERA_OF(pin, pin)->peer) ? (IPin_AddRef(*peer), S_OK) : VFW_E_NOT_CONNECTED;
}
static HRESULT WINAPI pin_type(IPin *pin, AM_MEDIA_TYPE *type) { return describe(type, &CAMERA_OF(pin, pin)->mode, CAMERA_OF(pin, pin)->ticks), S_OK; }
static HRESULT WINAPI pin_info(IPin *pin, PIN_INFO *info) { return *info = (PIN_INFO){&CAMERA_OF(pin, pin)->filter, PINDIR_OUTPUT, L"Capture"}, S_OK; }
static HRESULT WINAPI pin_direction(IPin *pin, PIN_DIRECTION *direction) { return *direction = PINDIR_OUTPUT, S_OK; }
static HRESULT WINAPI pin_id(IPin *pin, WCHAR **id) { return *id = wcscpy(CoTaskMemAlloc(4), L"0"), S_OK; }
static HRESULT WINAPI pin_types(IPin *pin, void **made) { return new_cursor(type_list, CAMERA_OF(pin, pin), made); }
static const void *pin_methods[] = {
    UNKNOWN(pin_query), pin_connect, LACKING, pin_disconnect, pin_peer, pin_type, pin_info, pin_direction, pin_id, FINE, pin_types,
    LACKING, FINE, FINE, FINE, FINE};

static HRESULT WINAPI set_format(IAMStreamConfig *config, AM_MEDIA_TYPE *type) {
    Camera *camera = CAMERA_OF(config, config);
    VIDEOINFOHEADER *video = (VIDEOINFOHEADER *)type->pbFormat;
    for (Mode *mode = camera->modes; mode < camera->modes + camera->mode_count; mode++)
        if (*(DWORD *)mode->code == video->bmiHeader.biCompression && mode->width == video->bmiHeader.biWidth && mode->height == video->bmiHeader.biHeight)
            return camera->mode = *mode, camera->ticks = video->AvgTimePerFrame, S_OK;
    return VFW_E_INVALIDMEDIATYPE;
}
static HRESULT WINAPI get_format(IAMStreamConfig *config, AM_MEDIA_TYPE **type) {
    return *type = new_type(&CAMERA_OF(config, config)->mode, CAMERA_OF(config, config)->ticks), S_OK;
}
static HRESULT WINAPI count_modes(IAMStreamConfig *config, int *count, int *size) {
    return *count = CAMERA_OF(config, config)->mode_count, *size = sizeof(VIDEO_STREAM_CONFIG_CAPS), S_OK;
}
static HRESULT WINAPI get_mode(IAMStreamConfig *config, int index, AM_MEDIA_TYPE **type, VIDEO_STREAM_CONFIG_CAPS *limits) {
    Mode *mode = &CAMERA_OF(config, config)->modes[index];
    SIZE size = {mode->width, mode->height};
    *limits = (VIDEO_STREAM_CONFIG_CAPS){FORMAT_VideoInfo, .MinOutputSize = size, .MaxOutputSize = size, .MinFrameInterval = mode->shortest, .MaxFrameInterval = mode->longest};
    return *type = new_type(mode, mode->shortest), S_OK;
}
static const void *config_methods[] = {UNKNOWN(itself), set_format, get_format, count_modes, get_mode};

static HRESULT WINAPI category(void *self, REFGUID set, DWORD id, void *instance, DWORD instance_size, GUID *value, DWORD size, DWORD *given) {
    return *value = CAPTURE_PIN, *given = sizeof *value, S_OK;
}
static const void *property_methods[] = {UNKNOWN(itself), LACKING, category, LACKING};

/* ---- The filter ---- */
static HRESULT WINAPI filter_query(IBaseFilter *filter, REFIID id, void **found) {
    return give(IsEqualGUID(id, &IID_IBaseFilter) || IsEqualGUID(id, &IID_IMediaFilter) || IsEqualGUID(id, &IID_IUnknown) ? filter : NULL, found);
}
static HRESULT WINAPI stop(Camera *camera) {
    camera->state = State_Stopped;
    if (camera->thread) WaitForSingleObject(camera->thread, INFINITE), CloseHandle(camera->thread), camera->thread = NULL, own(-1);
    return S_OK;
}
static HRESULT WINAPI get_ready(Camera *camera) {
    if (read_plug() % 8 != BUSY) return camera->state = State_Paused, S_OK;
    PIN_INFO peer; /* Wine would leave the other filter paused, and FFmpeg would then try for ever to remove it */
    IPin_QueryPinInfo(camera->peer, &peer), IBaseFilter_Stop(peer.pFilter), IBaseFilter_Release(peer.pFilter);
    return HRESULT_FROM_WIN32(ERROR_NO_SYSTEM_RESOURCES);
}
static HRESULT WINAPI run(Camera *camera, REFERENCE_TIME start) {
    return camera->state = State_Running, camera->thread = CreateThread(NULL, 0, send_frames, camera, 0, NULL), own(1), S_OK;
}
static HRESULT WINAPI get_state(Camera *camera, DWORD wait, FILTER_STATE *state) { return *state = camera->state, S_OK; }
static HRESULT WINAPI list_pins(Camera *camera, void **made) { return new_cursor(pin_list, camera, made); }
static HRESULT WINAPI filter_info(Camera *camera, FILTER_INFO *info) {
    *info = (FILTER_INFO){L"Camera", camera->graph};
    return camera->graph ? (IFilterGraph_AddRef(camera->graph), S_OK) : S_OK;
}
static HRESULT WINAPI join(Camera *camera, IFilterGraph *graph, const WCHAR *name) { return camera->graph = graph, S_OK; }
static const void *filter_methods[] = {
    UNKNOWN(filter_query), LACKING, stop, get_ready, run, get_state, FINE, LACKING, list_pins, LACKING, filter_info, join, LACKING};

static HRESULT WINAPI create(void *factory, void *outer, REFIID id, void **made) {
    if (read_plug() % 8 == DENIED) return E_ACCESSDENIED;
    Camera *camera = calloc(1, sizeof *camera);
    *camera = (Camera){{(void *)filter_methods}, {(void *)pin_methods}, {(void *)config_methods}, {(void *)property_methods}};
    char modes[4096];
    GetEnvironmentVariableA("STANDIN_MODES", modes, sizeof modes);
    for (char *line = strtok(modes, ";"); line; line = strtok(NULL, ";")) {
        Mode *mode = &camera->modes[camera->mode_count++];
        REQUIRE(sscanf(line, "%4s %d %d %d %d", mode->code, &mode->width, &mode->height, &mode->shortest, &mode->longest) == 5);
    }
    camera->mode = camera->modes[0], camera->ticks = camera->mode.shortest;
    return filter_query(&camera->filter, id, made);
}
static const void *factory_methods[] = {UNKNOWN(itself), create, FINE}, *factory = factory_methods;

EXPORT HRESULT WINAPI DllGetClassObject(REFCLSID class, REFIID id, void **made) { return *made = &factory, S_OK; }
