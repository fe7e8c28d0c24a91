#pragma OPENCL FP_CONTRACT OFF

__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void run(global const float *logits, INDEX rows, INDEX n,
                global float *probs, INDEX probs_rows, INDEX probs_cols)
{
    local float maxima[64], sums[64];
    INDEX t = get_local_id(0), row = get_group_id(0) * n;
    float most = -3.0e38f;
    for (INDEX j = t; j < n; j += 64) most = fmax(most, logits[row + j]);
    maxima[t] = most;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (INDEX span = 32; span > 0; span >>= 1) {
        if (t < span) maxima[t] = fmax(maxima[t], maxima[t + span]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    most = maxima[0];

    float sum = 0.0f;
    for (INDEX j = t; j < n; j += 64) {
        float e = exp(logits[row + j] - most);
        probs[row + j] = e;
        sum += e;
    }
    sums[t] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (INDEX span = 32; span > 0; span >>= 1) {
        if (t < span) sums[t] += sums[t + span];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    sum = sums[0];

    for (INDEX j = t; j < n; j += 64) probs[row + j] /= sum;
}
