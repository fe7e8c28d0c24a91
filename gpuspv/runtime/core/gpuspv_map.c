/* Containers: a hash table keyed on a pair of addresses, and arrays that grow. */
#include "gpuspv_internal.h"

static address_entry *probe(const address_map *map, const void *first, const void *second)
{
    const uint64_t mixed = (uint64_t)(uintptr_t)first ^ ((uint64_t)(uintptr_t)second << 7);
    size_t place = (size_t)((mixed * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
    for (;; place++) {
        address_entry *entry = &map->entries[place & (map->capacity - 1)];
        if (!entry->value || (entry->first == first && entry->second == second)) {
            return entry;
        }
    }
}

static bool grow(address_map *map)
{
    address_map larger = {NULL, map->count, map->capacity ? 2 * map->capacity : 16};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries) {
        return false;
    }
    for (size_t i = 0; i < map->capacity; i++) {
        const address_entry *entry = &map->entries[i];
        if (entry->value) {
            *probe(&larger, entry->first, entry->second) = *entry;
        }
    }
    free(map->entries);
    *map = larger;
    return true;
}

void *gpuspv_map_find(const address_map *map, const void *first, const void *second)
{
    return map->count ? probe(map, first, second)->value : NULL;
}

bool gpuspv_map_add(address_map *map, const void *first, const void *second, void *value)
{
    if (2 * map->count >= map->capacity && !grow(map)) {
        return false;
    }
    *probe(map, first, second) = (address_entry){first, second, value};
    map->count++;
    return true;
}

void gpuspv_map_remove(address_map *map, const void *first, const void *second)
{
    address_entry *entry = probe(map, first, second);
    entry->value = NULL;
    map->count--;
    /* The gap could hide the entries behind it, so each of those finds its place again. */
    for (size_t place = (size_t)(entry - map->entries) + 1;; place++) {
        entry = &map->entries[place & (map->capacity - 1)];
        const address_entry moved = *entry;
        if (!moved.value) {
            return;
        }
        entry->value = NULL;
        *probe(map, moved.first, moved.second) = moved;
    }
}

void gpuspv_map_free(address_map *map)
{
    free(map->entries);
}

bool gpuspv_reserve(void *array, size_t *capacity, size_t count, size_t item_bytes)
{
    if (count > *capacity) {
        void *items;
        memcpy(&items, array, sizeof items);
        items = count <= SIZE_MAX / 2 / item_bytes ? realloc(items, 2 * count * item_bytes) : NULL;
        if (!items) {
            return false;
        }
        memcpy(array, &items, sizeof items);
        *capacity = 2 * count;
    }
    return true;
}
