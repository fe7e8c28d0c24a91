// One layer with 4-bit weights: for one input, then for a batch with the tile that is fastest here.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "nn.h"

namespace
{

constexpr uint32_t rows = 203, words = 25, depth = 8 * words, batch = 61;
constexpr float levels[] = {-64, -44, -30, -20, -12, -6, -2, 0, 2, 5, 9, 15, 23, 33, 46, 64};

struct Tile {
    uint32_t size;
    decltype(&nn_f32_gemm1) gemm;
};

struct Family {
    const char *type;
    size_t weight_bytes;
    decltype(&nn_f32_expand) expand;
    std::vector<Tile> tiles;
};

const Family families[] = {
    {"f16", 2, nn_f16_expand, {{1, nn_f16_gemm1}, {2, nn_f16_gemm2}, {4, nn_f16_gemm4}}},
    {"f32", 4, nn_f32_expand, {{1, nn_f32_gemm1}, {2, nn_f32_gemm2}, {4, nn_f32_gemm4}}},
};

gpuspv_context *ctx;

void check(gpuspv_status status)
{
    if (status != GPUSPV_OK) {
        std::fprintf(stderr, "%s\n", gpuspv_error(ctx));
        std::exit(1);
    }
}

uint32_t blocks(uint32_t count, uint32_t per_block)
{
    return (count + per_block - 1) / per_block;
}

// Closing the context frees its buffers.
gpuspv_buffer *allocate(size_t bytes)
{
    gpuspv_buffer *buffer = nullptr;
    check(gpuspv_alloc(ctx, bytes, &buffer));
    return buffer;
}

template <typename T> gpuspv_buffer *upload(const std::vector<T> &values)
{
    gpuspv_buffer *buffer = allocate(values.size() * sizeof(T));
    check(gpuspv_write(ctx, buffer, 0, values.data(), gpuspv_size(buffer)));
    return buffer;
}

const char *verdict(gpuspv_buffer *buffer, const std::vector<float> &expected)
{
    std::vector<float> found(expected.size());
    check(gpuspv_read(ctx, buffer, 0, found.data(), found.size() * sizeof(float)));
    const auto is_near = [](float a, float b) { return std::fabs(a - b) < 1e-3f; };
    return std::equal(found.begin(), found.end(), expected.begin(), is_near) ? "right" : "WRONG";
}

struct Layer {
    std::vector<uint32_t> codes = std::vector<uint32_t>(rows * words);
    std::vector<float> scales = std::vector<float>(rows);

    // The reference. `inputs` has `depth` rows.
    std::vector<float> times(const std::vector<float> &inputs) const
    {
        const size_t columns = inputs.size() / depth;
        std::vector<float> outputs(rows * columns);
        for (size_t row = 0; row < rows; ++row) {
            for (size_t k = 0; k < depth; ++k) {
                const float level = levels[codes[row * words + k / 8] >> k % 8 * 4 & 15];
                for (size_t column = 0; column < columns; ++column) {
                    outputs[row * columns + column] +=
                        level * scales[row] * inputs[k * columns + column];
                }
            }
        }
        return outputs;
    }
};

std::vector<float> random_inputs(std::mt19937 &random, size_t columns)
{
    std::vector<float> inputs(depth * columns);
    std::generate(inputs.begin(), inputs.end(), [&] { return random() % 17 / 8.0f - 1; });
    return inputs;
}

void run_one(const Layer &layer, const std::vector<float> &input)
{
    gpuspv_buffer *y = allocate(rows * sizeof(float));
    check(nn_matvec_q4(ctx, {blocks(rows, 8), 1, 1}, upload(layer.codes), rows, words,
                       upload(layer.scales), rows, upload(input), depth, y, rows));
    const char *target = nullptr;
    check(gpuspv_chosen_variant(ctx, "matvec", &target));
    std::vector<float> expected = layer.times(input);
    std::printf("matvec for %s: %s\n", target, verdict(y, expected));

    if (gpuspv_device(ctx)->api == GPUSPV_API_VULKAN) {
        check(nn_silu_main(ctx, {blocks(rows, 64), 1, 1}, y, rows));
        for (float &value : expected) {
            value /= 1 + std::exp(-value);
        }
        std::printf("silu: %s\n", verdict(y, expected));
    }
}

void tune(const Family &family, const Layer &layer, const std::vector<float> &inputs)
{
    gpuspv_buffer *a = allocate(rows * depth * family.weight_bytes), *b = upload(inputs);
    check(family.expand(ctx, {blocks(words, 8), blocks(rows, 8), 1}, upload(layer.codes), rows,
                        words, upload(layer.scales), rows, a, rows, depth));
    const std::vector<float> expected = layer.times(inputs);
    uint32_t best = 0;
    double best_seconds = INFINITY;
    for (const Tile &tile : family.tiles) {
        gpuspv_buffer *c = upload(std::vector<float>(expected.size()));
        const gpuspv_dim3 grid = {blocks(batch, 8 * tile.size), blocks(rows, 8 * tile.size), 1};
        double least = INFINITY;
        for (int round = 0; round < 4; ++round) { // The first also waits for the driver's compiler.
            double seconds = 0;
            check(gpuspv_start_timer(ctx));
            check(tile.gemm(ctx, grid, a, rows, depth, b, depth, batch, c, rows, batch));
            check(gpuspv_stop_timer(ctx, &seconds));
            least = std::min(least, seconds);
        }
        std::printf("%s gemm, tile %u: %s, %.1f us\n", family.type, tile.size, verdict(c, expected),
                    least * 1e6);
        if (least < best_seconds) {
            best = tile.size;
            best_seconds = least;
        }
    }
    std::printf("%s picks tile %u\n", family.type, best);
}

} // namespace

int main()
{
    std::mt19937 random;
    Layer layer;
    std::generate(layer.codes.begin(), layer.codes.end(), [&] { return uint32_t(random()); });
    std::generate(layer.scales.begin(), layer.scales.end(),
                  [&] { return (1 + random() % 4) / 256.0f; });

    check(gpuspv_open(GPUSPV_API_ANY, &ctx));
    run_one(layer, random_inputs(random, 1));
    const std::vector<float> inputs = random_inputs(random, batch);
    for (const Family &family : families) {
        tune(family, layer, inputs);
    }
    gpuspv_close(ctx);
}
