#include <cstdio>
#include <memory>
#include <vector>

#include "filters.h"

int main()
{
    gpuspv_context *opened = nullptr;
    if (gpuspv_open(GPUSPV_API_ANY, &opened) != GPUSPV_OK) {
        std::fprintf(stderr, "%s\n", gpuspv_error(opened));
        return 1;
    }
    const std::unique_ptr<gpuspv_context, void (*)(gpuspv_context *)> ctx(opened, gpuspv_close);

    // Smoothing spreads one spike into a row of Pascal's triangle.
    std::vector<float> signal(1000);
    signal[500] = 256.0f;
    float peak = 0;
    if (filters_normalise(ctx.get(), signal.data(), signal.size(), 2, &peak) != GPUSPV_OK) {
        std::fprintf(stderr, "%s\n", gpuspv_error(ctx.get()));
        return 1;
    }

    std::printf("peak %g:", peak);
    for (size_t i = 495; i <= 505; ++i) {
        std::printf(" %.3f", signal[i]);
    }
    std::printf("\n");
}
