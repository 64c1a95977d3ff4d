// Calls a Shadertoy shader's `mainImage`. None of our library is included, so the shader may use any name.
#extension GL_ARB_shading_language_packing : enable
#define HW_PERFORMANCE 1

uniform vec3 iResolution;
uniform float iTime;
uniform float iTimeDelta;
uniform float iFrameRate;
uniform int iFrame;
uniform vec4 iMouse;
uniform vec4 iDate;
uniform float iSampleRate;
// These are indexed as the site's arrays are. A driver may cut an array short, but not a vector or a matrix.
uniform vec4 iChannelTime;
uniform mat4x3 iChannelResolution;
out vec4 shadertoy0written;

#include "effect"

void main() {
    vec4 shadertoy0color = vec4(0.0);
    mainImage(shadertoy0color, gl_FragCoord.xy);
    shadertoy0written = vec4(vec3(shadertoy0color), 1.0);
}
