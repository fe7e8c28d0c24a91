#version 450
layout(local_size_x = 64) in;
layout(push_constant) uniform Scalars { uint rows; uint n; };
layout(binding = 0) readonly buffer Logits { float logits[]; };
layout(binding = 1) buffer Probs { float probs[]; };
shared float maxima[64], sums[64];

void main()
{
    uint t = gl_LocalInvocationID.x, row = gl_WorkGroupID.x * n;
    float most = -3.0e38;
    for (uint j = t; j < n; j += 64) most = max(most, logits[row + j]);
    maxima[t] = most;
    barrier();
    for (uint span = 32; span > 0; span >>= 1) {
        if (t < span) maxima[t] = max(maxima[t], maxima[t + span]);
        barrier();
    }
    most = maxima[0];

    precise float sum = 0.0;
    for (uint j = t; j < n; j += 64) {
        precise float e = exp(logits[row + j] - most);
        probs[row + j] = e;
        sum += e;
    }
    sums[t] = sum;
    barrier();
    for (uint span = 32; span > 0; span >>= 1) {
        if (t < span) {
            precise float pair = sums[t] + sums[t + span];
            sums[t] = pair;
        }
        barrier();
    }
    sum = sums[0];

    for (uint j = t; j < n; j += 64) {
        precise float p = probs[row + j] / sum;
        probs[row + j] = p;
    }
}
