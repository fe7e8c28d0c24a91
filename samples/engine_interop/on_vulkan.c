/* Records a kernel into an engine's own command buffer, on the engine's own VkBuffer. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "effects.h"
#include "engine.h"
#include "gpuspv_interop.h"

static gpuspv_context *ctx;

static void check(gpuspv_status status)
{
    if (status != GPUSPV_OK) {
        fprintf(stderr, "%s\n", gpuspv_error(ctx));
        exit(1);
    }
}

int main(void)
{
    const float start[4] = {8, 16, 24, 32};
    const VkDeviceCreateInfo create_info = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO};
    engine e = engine_start(create_info);
    engine_buffer image = engine_make_buffer(&e, sizeof start, ENGINE_MAPPED);
    memcpy(image.mapped, start, sizeof start);

    const gpuspv_vulkan_device device = {
        .instance = e.instance,
        .physical_device = e.physical_device,
        .device = e.device,
        .queue = e.queue,
        .queue_family = e.queue_family,
        .api_version = ENGINE_API_VERSION,
        .create_info = &create_info,
    };
    gpuspv_buffer *pixels;
    check(gpuspv_vulkan_adopt(&device, NULL, &ctx));
    check(gpuspv_vulkan_wrap(ctx, image.handle, 0, sizeof start, &pixels));

    gpuspv_recording *recording;
    engine_begin(&e);
    check(gpuspv_vulkan_begin_recording(ctx, e.commands));
    check(effects_image_fade(ctx, (gpuspv_dim3){1, 1, 1}, 0.5f, pixels, 4));
    check(gpuspv_vulkan_end_recording(ctx, &recording));
    engine_end(&e);

    for (int frame = 1; frame <= 3; frame++) {
        engine_run(&e);
        const float *now = image.mapped;
        printf("frame %d: %g %g %g %g\n", frame, now[0], now[1], now[2], now[3]);
    }

    check(gpuspv_vulkan_release_recording(ctx, recording));
    gpuspv_close(ctx);
    engine_free_buffer(&e, &image);
    engine_stop(&e);
    return 0;
}
