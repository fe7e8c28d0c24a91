/* Stands in for an engine that creates its own pipelines. */
#include <stdio.h>

#include "shaders.h"

static void load(const engine_shader *shader)
{
    for (; shader->words; shader++) {
        printf("%s for %s: %zu words, magic 0x%08lx\n", shader->entry_point, shader->target,
               shader->word_count, (unsigned long)shader->words[0]);
    }
}

int main(void)
{
    load(shaders_image_clear);
    load(shaders_image_invert);
    return 0;
}
