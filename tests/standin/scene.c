/* The two cameras and the room they look at. README.md states the numbers that tests rely on.
 *
 * People are capsules, ray-cast into each camera, so the images and joints agree by construction.
 * Only the first person's right arm moves. Everything else is drawn once, which makes a frame
 * little more than a copy.
 */
#include "standin.h"

#include <math.h>
#include <string.h>

#define PI 3.14159265358979323846

static Vec3 add(Vec3 a, Vec3 b) { return (Vec3){a.x + b.x, a.y + b.y, a.z + b.z}; }
static Vec3 subtract(Vec3 a, Vec3 b) { return (Vec3){a.x - b.x, a.y - b.y, a.z - b.z}; }
static Vec3 scale(Vec3 a, float by) { return (Vec3){a.x * by, a.y * by, a.z * by}; }
static float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static float clamp(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

/* ---- Cameras ---- */

typedef struct {
    Intrinsics depth;
    float color_f, color_cx, color_cy;
    float yaw_cos, yaw_sin; /* a point is turned about Y into the color camera's axes ... */
    float baseline;         /* ... and then this is added to its X */
    float warp;             /* bends both cameras' maps as no lens of radial terms can */
} Calibration;

static const Calibration calibrations[] = {
    {{365.15, 365.15, 257.3, 211.1, 0.0923, -0.2668, 0.0902}, 1081.37, 959.5, 539.5, 1, 0, 0.052},
    {{368.9, 367.8, 262.4, 199.6, 0.085, -0.275, 0.101}, 1063, 951, 556, 0.999848, 0.017452, 0.053},
    {{366.4, 366.4, 254.1, 205.3, 0.0923, -0.2668, 0.0902}, 1070, 962, 545, 1, 0, 0.052, 0.01},
};

static Calibration camera;
static Vec2 rays[DEPTH_PIXELS];
static const Vec2 unmapped = {-INFINITY, -INFINITY};

Intrinsics depth_intrinsics(void) { return camera.depth; }
const Vec2 *depth_rays(void) { return rays; }

/* How much the lens stretches a ray whose squared distance from the axis is r2. */
static double distortion(double r2)
{
    return 1 + r2 * (camera.depth.k2 + r2 * (camera.depth.k4 + r2 * camera.depth.k6));
}

Vec2 ray_from_depth_pixel(Vec2 pixel)
{
    double x = (pixel.x - camera.depth.cx) / camera.depth.fx;
    double y = (camera.depth.cy - pixel.y) / camera.depth.fy;
    double stretch = 1;
    for (int i = 0; i < 20; i++) /* enough to settle in the image's corners */
        stretch = distortion((x * x + y * y) / (stretch * stretch));
    x /= stretch, y /= stretch;
    return (Vec2){x + camera.warp * y * y, y};
}

Vec3 point_on_ray(Vec2 ray, uint16_t depth_mm)
{
    if (depth_mm == 0)
        return (Vec3){-INFINITY, -INFINITY, -INFINITY};
    return scale((Vec3){ray.x, ray.y, 1}, depth_mm / 1000.0f);
}

Vec2 depth_pixel_from_point(Vec3 point)
{
    if (!(point.z > 0))
        return unmapped;
    double x = point.x / point.z, y = point.y / point.z;
    x -= camera.warp * y * y;
    double stretch = distortion(x * x + y * y);
    return (Vec2){camera.depth.cx + camera.depth.fx * x * stretch,
                  camera.depth.cy - camera.depth.fy * y * stretch};
}

Vec2 color_pixel_from_point(Vec3 point)
{
    if (!(point.z > 0))
        return unmapped;
    float x = camera.yaw_cos * point.x + camera.yaw_sin * point.z + camera.baseline;
    float z = camera.yaw_cos * point.z - camera.yaw_sin * point.x;
    float bend = camera.warp * (point.x / point.z) * (point.x / point.z);
    return (Vec2){camera.color_cx + camera.color_f * x / z,
                  camera.color_cy - camera.color_f * (point.y / z + bend)};
}

typedef struct { Vec3 origin, direction; } Ray;

static Ray depth_ray(int pixel)
{
    return (Ray){.direction = {rays[pixel].x, rays[pixel].y, 1}};
}

static Ray color_ray(float column, float row)
{
    float x = (column - camera.color_cx) / camera.color_f;
    float y = (camera.color_cy - row) / camera.color_f - camera.warp * x * x; /* nearly */
    float c = camera.yaw_cos, s = camera.yaw_sin;
    return (Ray){{-camera.baseline * c, 0, -camera.baseline * s}, {c * x - s, y, s * x + c}};
}

/* ---- People ---- */

enum {
    SPINE_BASE, SPINE_MID, NECK, HEAD,
    SHOULDER_LEFT, ELBOW_LEFT, WRIST_LEFT, HAND_LEFT,
    SHOULDER_RIGHT, ELBOW_RIGHT, WRIST_RIGHT, HAND_RIGHT,
    HIP_LEFT, KNEE_LEFT, ANKLE_LEFT, FOOT_LEFT,
    HIP_RIGHT, KNEE_RIGHT, ANKLE_RIGHT, FOOT_RIGHT,
    SPINE_SHOULDER, HAND_TIP_LEFT, THUMB_LEFT, HAND_TIP_RIGHT, THUMB_RIGHT,
};

static const struct {
    int parent;
    Vec3 position; /* for the first person, with the right hand at the center of its circle */
    float radius;  /* of the capsule from the parent; 0 draws nothing */
    float follow;  /* how much of the right hand's movement the joint shares */
} skeleton[JOINT_COUNT] = {
    [SPINE_BASE] = {SPINE_BASE, {0, -0.10, 2.5}, 0, 0},
    [SPINE_MID] = {SPINE_BASE, {0, 0.18, 2.5}, 0.14, 0},
    [SPINE_SHOULDER] = {SPINE_MID, {0, 0.40, 2.5}, 0.13, 0},
    [NECK] = {SPINE_SHOULDER, {0, 0.52, 2.5}, 0.05, 0},
    [HEAD] = {NECK, {0, 0.66, 2.5}, 0.11, 0},
    [SHOULDER_LEFT] = {SPINE_SHOULDER, {-0.20, 0.40, 2.5}, 0.06, 0},
    [ELBOW_LEFT] = {SHOULDER_LEFT, {-0.33, 0.14, 2.45}, 0.045, 0},
    [WRIST_LEFT] = {ELBOW_LEFT, {-0.39, 0.02, 2.27}, 0.035, 0},
    [HAND_LEFT] = {WRIST_LEFT, {-0.40, 0, 2.2}, 0.06, 0},
    [HAND_TIP_LEFT] = {HAND_LEFT, {-0.40, -0.04, 2.17}, 0, 0},
    [THUMB_LEFT] = {WRIST_LEFT, {-0.36, 0, 2.19}, 0, 0},
    [SHOULDER_RIGHT] = {SPINE_SHOULDER, {0.20, 0.40, 2.5}, 0.06, 0},
    [ELBOW_RIGHT] = {SHOULDER_RIGHT, {0.38, 0.22, 2.3}, 0.045, 0.5},
    [WRIST_RIGHT] = {ELBOW_RIGHT, {0.45, 0.24, 2.07}, 0.035, 1},
    [HAND_RIGHT] = {WRIST_RIGHT, {0.45, 0.25, 2.0}, 0.06, 1},
    [HAND_TIP_RIGHT] = {HAND_RIGHT, {0.45, 0.29, 1.97}, 0, 1},
    [THUMB_RIGHT] = {WRIST_RIGHT, {0.41, 0.25, 1.99}, 0, 1},
    [HIP_LEFT] = {SPINE_BASE, {-0.09, -0.14, 2.5}, 0.08, 0},
    [KNEE_LEFT] = {HIP_LEFT, {-0.12, -0.53, 2.48}, 0.07, 0},
    [ANKLE_LEFT] = {KNEE_LEFT, {-0.14, -0.91, 2.5}, 0.05, 0},
    [FOOT_LEFT] = {ANKLE_LEFT, {-0.15, -0.96, 2.38}, 0.04, 0},
    [HIP_RIGHT] = {SPINE_BASE, {0.09, -0.14, 2.5}, 0.08, 0},
    [KNEE_RIGHT] = {HIP_RIGHT, {0.12, -0.53, 2.48}, 0.07, 0},
    [ANKLE_RIGHT] = {KNEE_RIGHT, {0.14, -0.91, 2.5}, 0.05, 0},
    [FOOT_RIGHT] = {ANKLE_RIGHT, {0.15, -0.96, 2.38}, 0.04, 0},
};

/* Nearest first, and everyone else behind the first person, whose hands are thus never hidden. */
static const struct {
    int slot;
    Vec3 offset;
} cast[BODY_SLOTS] = {
    {3, {0, 0, 0}},      {0, {-1.2, 0, 0.6}}, {5, {1.3, 0, 0.7}},
    {1, {-0.7, 0, 1.2}}, {4, {0.7, 0, 1.2}},  {2, {-2.0, 0, 1.2}},
};

#define FIRST_TRACKING_ID ((1ULL << 56) + 1001) /* changes if it passes through a double */

static int people;

static Vec3 joint_position(int person, int joint, int frame)
{
    Vec3 rest = add(skeleton[joint].position, cast[person].offset);
    if (person != 0)
        return rest;
    /* A step is longer than the hand's radius, so being one frame out misses the hand. */
    double angle = 2 * PI * (frame % 20) / 20;
    Vec3 sweep = {0.25 * cos(angle), 0.25 * sin(angle), 0};
    return add(rest, scale(sweep, skeleton[joint].follow));
}

static bool is_end_joint(int joint)
{
    return joint == HEAD || joint == FOOT_LEFT || joint == FOOT_RIGHT || joint >= HAND_TIP_LEFT;
}

/* The shortest turn from +Y to the bone. No bone here points straight down, where there is none. */
static Vec4 orientation_along(Vec3 bone)
{
    float length = sqrtf(dot(bone, bone));
    if (length == 0)
        return (Vec4){0, 0, 0, 1};
    Vec3 xzw = {bone.z, -bone.x, length + bone.y};
    xzw = scale(xzw, 1 / sqrtf(dot(xzw, xzw)));
    return (Vec4){xzw.x, 0, xzw.y, xzw.z};
}

Body scene_body(int frame, int slot)
{
    Body body = {0};
    for (int joint = 0; joint < JOINT_COUNT; joint++)
        body.joints[joint].type = body.orientations[joint].type = joint;

    int person = 0;
    while (person < people && cast[person].slot != slot)
        person++;
    if (person == people)
        return body;

    body.tracking_id = FIRST_TRACKING_ID + person;
    body.lean = (Vec2){0.125, -0.25};
    body.left_hand = body.right_hand = HAND_NOT_TRACKED;
    if (person < 2) {
        body.left_hand = HAND_LASSO;
        body.right_hand = person == 0 && frame % 60 >= 30 ? HAND_CLOSED : HAND_OPEN;
    }
    for (int joint = 0; joint < JOINT_COUNT; joint++) {
        Vec3 position = joint_position(person, joint, frame);
        Vec3 parent = joint_position(person, skeleton[joint].parent, frame);
        body.joints[joint].position = position;
        body.joints[joint].state = joint == ANKLE_LEFT || joint == FOOT_LEFT ? INFERRED : TRACKED;
        if (!is_end_joint(joint))
            body.orientations[joint].quaternion = orientation_along(subtract(position, parent));
    }
    return body;
}

/* ---- Ray casting ---- */

#define WALL_Z 4.0f
#define FLOOR_Y (-1.0f)

typedef struct { Vec3 start, end; float radius; } Capsule;
typedef struct { int left, top, right, bottom; } Box; /* right and bottom are excluded */

Vec4 scene_floor(void) { return (Vec4){0, 1, 0, -FLOOR_Y}; }

static Vec3 point_along(Ray ray, float distance)
{
    return add(ray.origin, scale(ray.direction, distance));
}

static Vec3 hit_room(Ray ray)
{
    Vec3 on_wall = point_along(ray, (WALL_Z - ray.origin.z) / ray.direction.z);
    return on_wall.y >= FLOOR_Y ? on_wall : point_along(ray, FLOOR_Y / ray.direction.y);
}

/* The shape drawn for a joint: a ball for the head and hands, otherwise its bone. */
static Capsule limb(int person, int joint, int frame)
{
    bool ball = joint == HEAD || joint == HAND_LEFT || joint == HAND_RIGHT;
    return (Capsule){joint_position(person, ball ? joint : skeleton[joint].parent, frame),
                     joint_position(person, joint, frame), skeleton[joint].radius};
}

static bool moves(int person, int joint)
{
    return person == 0 && skeleton[joint].follow > 0;
}

/* The Z at which the ray meets the capsule, or infinity. It tests one ball, centered where the
 * axis passes closest to the ray: exact for balls and outlines, a little deep on slanted bones. */
static float hit_capsule(Ray ray, const Capsule *capsule)
{
    Vec3 d = ray.direction, axis = subtract(capsule->end, capsule->start);
    Vec3 center = subtract(capsule->start, ray.origin);
    float dd = dot(d, d);
    Vec3 across = subtract(axis, scale(d, dot(axis, d) / dd));
    if (dot(across, across) > 0)
        center = add(center, scale(axis, clamp(-dot(center, across) / dot(across, across), 0, 1)));

    float closest = dot(center, d) / dd;
    Vec3 miss = subtract(center, scale(d, closest));
    float inside = capsule->radius * capsule->radius - dot(miss, miss);
    return inside > 0 ? point_along(ray, closest - sqrtf(inside / dd)).z : INFINITY;
}

/* The pixels that a capsule may cover, from the corners of a cube around each of its ends. */
static Box bounds(const Capsule *capsule, Vec2 (*project)(Vec3), int width, int height)
{
    float left = width, top = height, right = 0, bottom = 0, r = capsule->radius;
    for (int i = 0; i < 16; i++) {
        Vec3 corner = {i & 1 ? r : -r, i & 2 ? r : -r, i & 4 ? r : -r};
        Vec2 pixel = project(add(i & 8 ? capsule->start : capsule->end, corner));
        left = fminf(left, pixel.x), right = fmaxf(right, pixel.x);
        top = fminf(top, pixel.y), bottom = fmaxf(bottom, pixel.y);
    }
    return (Box){clamp(left - 2, 0, width), clamp(top - 2, 0, height), clamp(right + 3, 0, width),
                 clamp(bottom + 3, 0, height)};
}

/* ---- Depth, body index and infrared ---- */

#define NOBODY 255

static const Box missing_depth = {100, 40, 140, 80};
static uint16_t still_depth[DEPTH_PIXELS];
static uint8_t still_slots[DEPTH_PIXELS];

/* Draws into either image, or both. Without a depth image, the still one decides what is hidden. */
static void draw_limb_in_depth(int person, int joint, int frame, uint16_t *depth, uint8_t *slots)
{
    Capsule capsule = limb(person, joint, frame);
    Box box = bounds(&capsule, depth_pixel_from_point, DEPTH_WIDTH, DEPTH_HEIGHT);
    const uint16_t *behind = depth ? depth : still_depth;
    for (int row = box.top; row < box.bottom; row++) {
        for (int column = box.left; column < box.right; column++) {
            int pixel = row * DEPTH_WIDTH + column;
            float millimeters = 1000 * hit_capsule(depth_ray(pixel), &capsule);
            if (millimeters >= behind[pixel])
                continue;
            if (depth)
                depth[pixel] = lroundf(millimeters);
            if (slots)
                slots[pixel] = cast[person].slot;
        }
    }
}

static void draw_still_depth(void)
{
    memset(still_slots, NOBODY, sizeof still_slots);
    for (int pixel = 0; pixel < DEPTH_PIXELS; pixel++)
        still_depth[pixel] = lroundf(1000 * hit_room(depth_ray(pixel)).z);
    for (int row = missing_depth.top; row < missing_depth.bottom; row++)
        for (int column = missing_depth.left; column < missing_depth.right; column++)
            still_depth[row * DEPTH_WIDTH + column] = 0;
    for (int person = 0; person < people; person++)
        for (int joint = 0; joint < JOINT_COUNT; joint++)
            if (!moves(person, joint))
                draw_limb_in_depth(person, joint, 0, still_depth, still_slots);
}

static void draw_arm_in_depth(int frame, uint16_t *depth, uint8_t *slots)
{
    for (int joint = ELBOW_RIGHT; people > 0 && joint <= HAND_RIGHT; joint++)
        draw_limb_in_depth(0, joint, frame, depth, slots);
}

void scene_draw_depth(int frame, uint16_t *depth_mm)
{
    memcpy(depth_mm, still_depth, sizeof still_depth);
    draw_arm_in_depth(frame, depth_mm, NULL);
    depth_mm[0] = 1000 + frame % 7000; /* the frame number, as a depth that a sensor could report */
}

void scene_draw_body_index(int frame, uint8_t *slots)
{
    memcpy(slots, still_slots, sizeof still_slots);
    draw_arm_in_depth(frame, NULL, slots);
}

void scene_draw_infrared(int frame, uint16_t *brightness)
{
    scene_draw_depth(frame, brightness);
    for (int pixel = 1; pixel < DEPTH_PIXELS; pixel++) /* pixel 0 keeps the frame number */
        if (brightness[pixel])
            brightness[pixel] = 32000000 / brightness[pixel];
}

/* ---- Color. Drawn in pairs of pixels, as YUY2 stores it, so all formats show the same. ---- */

enum { PAIRS_PER_ROW = COLOR_WIDTH / 2, PAIRS = COLOR_PIXELS / 2 };
enum { COUNTER_BITS = 16, COUNTER_BLOCK = 32 };

typedef enum { LIGHT_TILE, DARK_TILE, FLOOR, CLOTHES, RED, BLUE, BLACK, WHITE, INK_COUNT } Ink;

static const uint8_t ink_rgb[INK_COUNT][3] = {
    [LIGHT_TILE] = {160, 160, 160}, [DARK_TILE] = {128, 128, 128}, [FLOOR] = {96, 96, 96},
    [CLOTHES] = {60, 110, 80},      [RED] = {255, 0, 0},           [BLUE] = {0, 0, 255},
    [BLACK] = {0, 0, 0},            [WHITE] = {255, 255, 255},
};

typedef struct {
    uint8_t *bytes;
    int pair_size;               /* in bytes; 1 stores the inks themselves */
    uint8_t pairs[INK_COUNT][8]; /* each ink, as the bytes of one pair */
} Canvas;

static uint8_t still_inks[PAIRS];

static Canvas canvas_for(ColorFormat format, void *pixels)
{
    Canvas canvas = {.bytes = pixels, .pair_size = format == FORMAT_YUY2 ? 4 : 8};
    bool full = scenario.full_709; /* otherwise BT.601, limited range */
    double kr = full ? 0.2126 : 0.299, kb = full ? 0.0722 : 0.114;
    double chroma_scale = full ? 1 : 224.0 / 255;
    for (Ink ink = 0; ink < INK_COUNT; ink++) {
        uint8_t r = ink_rgb[ink][0], g = ink_rgb[ink][1], b = ink_rgb[ink][2];
        double luma = kr * r + (1 - kr - kb) * g + kb * b;
        uint8_t y = lround(full ? luma : 16 + luma * 219 / 255);
        uint8_t u = lround(clamp(128 + (b - luma) / (2 - 2 * kb) * chroma_scale, 0, 255));
        uint8_t v = lround(clamp(128 + (r - luma) / (2 - 2 * kr) * chroma_scale, 0, 255));
        const uint8_t layouts[][8] = {[FORMAT_RGBA] = {r, g, b, 255, r, g, b, 255},
                                      [FORMAT_BGRA] = {b, g, r, 255, b, g, r, 255},
                                      [FORMAT_YUY2] = {y, u, y, v}};
        memcpy(canvas.pairs[ink], layouts[format], 8);
    }
    return canvas;
}

/* Spelling out the sizes lets each copy compile to one store. */
static inline void paint(const Canvas *canvas, size_t pair, Ink ink)
{
    if (canvas->pair_size == 4)
        memcpy(canvas->bytes + 4 * pair, canvas->pairs[ink], 4);
    else if (canvas->pair_size == 8)
        memcpy(canvas->bytes + 8 * pair, canvas->pairs[ink], 8);
    else
        canvas->bytes[pair] = ink;
}

/* There is no depth test: limbs share one ink, and a hand is drawn after the arm behind it. */
static void draw_limb_in_color(int person, int joint, int frame, const Canvas *canvas)
{
    Ink ink = CLOTHES;
    if (person == 0 && (joint == HAND_RIGHT || joint == HAND_LEFT))
        ink = joint == HAND_RIGHT ? RED : BLUE;
    Capsule capsule = limb(person, joint, frame);
    Box box = bounds(&capsule, color_pixel_from_point, COLOR_WIDTH, COLOR_HEIGHT);
    for (int row = box.top; row < box.bottom; row++)
        for (int pair = box.left / 2; pair < box.right / 2; pair++)
            if (hit_capsule(color_ray(2 * pair + 0.5f, row), &capsule) < INFINITY)
                paint(canvas, row * PAIRS_PER_ROW + pair, ink);
}

static Ink room_ink(Vec3 point)
{
    if (point.z < WALL_Z - 0.001f)
        return FLOOR;
    return (int)(floorf(2 * point.x) + floorf(2 * point.y)) % 2 ? DARK_TILE : LIGHT_TILE;
}

static void draw_still_color(void)
{
    Canvas canvas = {.bytes = still_inks, .pair_size = 1};
    for (int row = 0; row < COLOR_HEIGHT; row++) {
        for (int pair = 0; pair < PAIRS_PER_ROW; pair++) {
            Vec3 point = hit_room(color_ray(2 * pair + 0.5f, row));
            paint(&canvas, row * PAIRS_PER_ROW + pair, room_ink(point));
        }
    }
    for (int person = people - 1; person >= 0; person--)
        for (int joint = 0; joint < JOINT_COUNT; joint++)
            if (!moves(person, joint))
                draw_limb_in_color(person, joint, 0, &canvas);
}

static void draw_frame_number(int frame, const Canvas *canvas)
{
    for (int row = 0; row < COUNTER_BLOCK; row++) {
        for (int column = 0; column < COUNTER_BITS * COUNTER_BLOCK; column += 2) {
            bool set = frame >> (column / COUNTER_BLOCK) & 1;
            paint(canvas, row * PAIRS_PER_ROW + column / 2, set ? WHITE : BLACK);
        }
    }
}

void scene_draw_color(int frame, ColorFormat format, void *pixels)
{
    const Canvas canvas = canvas_for(format, pixels);
    for (size_t pair = 0; pair < PAIRS; pair++)
        paint(&canvas, pair, still_inks[pair]);
    for (int joint = ELBOW_RIGHT; people > 0 && joint <= HAND_RIGHT; joint++)
        draw_limb_in_color(0, joint, frame, &canvas);
    draw_frame_number(frame, &canvas);
}

void scene_init(int people_count, int calibration)
{
    people = people_count;
    camera = calibrations[calibration];
    for (int pixel = 0; pixel < DEPTH_PIXELS; pixel++)
        rays[pixel] = ray_from_depth_pixel((Vec2){pixel % DEPTH_WIDTH, pixel / DEPTH_WIDTH});
    draw_still_depth();
    draw_still_color();
}
