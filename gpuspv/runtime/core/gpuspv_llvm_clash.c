/* A workaround that lets drivers with different versions of LLVM share a process.
 *
 * The LLVM that is loaded second gets some of the first one's tables and variables, and crashes
 * when it compiles. lavapipe beside PoCL is such a pair. Symbol versions should prevent that, but
 * glibc ignores them for STB_GNU_UNIQUE symbols, and PoCL puts its libraries, whose vtables have no
 * version, into the global scope.
 *
 * So once a driver is loaded, each pointer from the libraries of one LLVM to a symbol in those of
 * another is set to the definition that it would have had alone. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "gpuspv_internal.h"

#if defined(__GLIBC__) && defined(__LP64__)

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

/* llvm::RegisterRegAllocBase<llvm::RegisterRegAlloc>::Registry: a list, a default and a listener.
 */
#define REGISTRY "_ZN4llvm20RegisterRegAllocBaseINS_16RegisterRegAllocEE8RegistryE"
#define REGISTRY_WORDS 3

/* An LLVM, or a library that links one. */
typedef struct elf_library {
    const char *llvm; /* the soname of that LLVM */
    bool is_llvm;
    uint64_t base, end;
    uint64_t relro_start, relro_end; /* the part that glibc made read-only after relocating it */
    const Elf64_Dyn *dynamic;
} elf_library;

typedef struct library_list {
    elf_library libraries[64];
    size_t count;
} library_list;

/* Gives an entry of the dynamic section, or 0. */
static uint64_t dynamic_value(const elf_library *lib, int64_t tag)
{
    const Elf64_Dyn *entry = lib->dynamic;
    while (entry->d_tag != DT_NULL && entry->d_tag != tag) {
        entry++;
    }
    return entry->d_tag == tag ? entry->d_un.d_val : 0;
}

/* glibc has added the library's base to these on most processors, but not on all. */
static const void *dynamic_table(const elf_library *lib, int64_t tag)
{
    const uint64_t value = dynamic_value(lib, tag);
    return (const void *)(value && value < lib->base ? lib->base + value : value);
}

static void find_llvm(elf_library *lib)
{
    const char *names = dynamic_table(lib, DT_STRTAB);
    for (const Elf64_Dyn *entry = lib->dynamic; entry->d_tag != DT_NULL; entry++) {
        const bool is_file = entry->d_tag == DT_SONAME || entry->d_tag == DT_NEEDED;
        const char *name = is_file ? names + entry->d_un.d_val : "";
        if (strncmp(name, "libLLVM.", 8) == 0 || strncmp(name, "libLLVM-", 8) == 0) {
            lib->llvm = name;
            lib->is_llvm = entry->d_tag == DT_SONAME;
        }
    }
}

static int list_library(struct dl_phdr_info *info, size_t size, void *user)
{
    (void)size;
    library_list *list = user;
    elf_library lib = {.base = info->dlpi_addr};
    for (const Elf64_Phdr *each = info->dlpi_phdr; each < info->dlpi_phdr + info->dlpi_phnum;
         each++) {
        const uint64_t start = lib.base + each->p_vaddr;
        if (each->p_type == PT_LOAD) {
            lib.end = start + each->p_memsz;
        } else if (each->p_type == PT_GNU_RELRO) {
            lib.relro_start = start;
            lib.relro_end = start + each->p_memsz;
        } else if (each->p_type == PT_DYNAMIC) {
            lib.dynamic = (const Elf64_Dyn *)start;
        }
    }
    if (lib.dynamic) {
        find_llvm(&lib);
    }
    if (lib.llvm && list->count < COUNT_OF(list->libraries)) {
        list->libraries[list->count++] = lib;
    }
    return 0;
}

/* Gives the address of a library's own definition, or 0. dlsym would give the shared one. */
static uint64_t find_definition(const elf_library *lib, const char *name)
{
    const uint32_t *table = dynamic_table(lib, DT_GNU_HASH);
    if (!table) {
        return 0;
    }
    const Elf64_Sym *symbols = dynamic_table(lib, DT_SYMTAB);
    const char *names = dynamic_table(lib, DT_STRTAB);
    const uint32_t bucket_count = table[0], first_symbol = table[1], bloom_words = table[2];
    const uint32_t *buckets = table + 4 + 2 * bloom_words, *chains = buckets + bucket_count;
    uint32_t hash = 5381;
    for (const char *next = name; *next; next++) {
        hash = 33 * hash + (unsigned char)*next;
    }
    for (uint32_t i = buckets[hash % bucket_count]; i;
         i = chains[i - first_symbol] & 1 ? 0 : i + 1) {
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, name) == 0) {
            return lib->base + symbols[i].st_value;
        }
    }
    return 0;
}

/* All libraries of one LLVM get the same answer, since some symbols serve only as addresses. */
static uint64_t find_own_definition(const library_list *list, const char *llvm, const char *name)
{
    uint64_t found = 0;
    for (const elf_library *lib = list->libraries; lib < list->libraries + list->count; lib++) {
        const uint64_t address = strcmp(lib->llvm, llvm) == 0 ? find_definition(lib, name) : 0;
        found = address && (!found || lib->is_llvm) ? address : found;
    }
    return found;
}

/* Gives the LLVM whose libraries hold this address, or null. */
static const char *llvm_at(const library_list *list, uint64_t address)
{
    for (const elf_library *lib = list->libraries; lib < list->libraries + list->count; lib++) {
        if (lib->base <= address && address < lib->end) {
            return lib->llvm;
        }
    }
    return NULL;
}

/* Constructors have put this LLVM's objects into the other's list of register allocators, which
 * would call them at exit, after their destruction. The list serves only a command-line option. */
static void leave_registry(const library_list *list, const char *llvm, uint64_t *registry)
{
    for (size_t i = 0; i < REGISTRY_WORDS; i++) {
        const char *owner = llvm_at(list, registry[i]);
        registry[i] = owner && strcmp(owner, llvm) == 0 ? 0 : registry[i];
    }
}

static void store_pointer(const elf_library *lib, uint64_t *slot, uint64_t pointer)
{
    const uint64_t page_bytes = (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t page = (uint64_t)slot - (uint64_t)slot % page_bytes;
    if ((uint64_t)slot < lib->relro_start || page + page_bytes > lib->relro_end) {
        *slot = pointer;
    } else if (mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) == 0) {
        *slot = pointer;
        mprotect((void *)page, page_bytes, PROT_READ);
    }
}

static void rebind(const library_list *list, const elf_library *lib)
{
    const Elf64_Rela *relocations = dynamic_table(lib, DT_RELA);
    const Elf64_Sym *symbols = dynamic_table(lib, DT_SYMTAB);
    const char *names = dynamic_table(lib, DT_STRTAB);
    const uint64_t count = dynamic_value(lib, DT_RELASZ) / sizeof *relocations;
    /* The many relocations that name no symbol come first. */
    for (uint64_t i = dynamic_value(lib, DT_RELACOUNT); i < count; i++) {
        uint64_t *slot = (uint64_t *)(lib->base + relocations[i].r_offset);
        const char *name = names + symbols[ELF64_R_SYM(relocations[i].r_info)].st_name;
        const char *owner = (uint64_t)slot % sizeof *slot == 0 ? llvm_at(list, *slot) : NULL;
        if (!owner || strcmp(owner, lib->llvm) == 0 ||
            !(strstr(name, "4llvm") || strstr(name, "5clang"))) {
            continue;
        }
        if (strcmp(name, REGISTRY) == 0) {
            leave_registry(list, lib->llvm, (uint64_t *)*slot);
        }
        const uint64_t own = find_own_definition(list, lib->llvm, name);
        if (own) {
            store_pointer(lib, slot, own + (uint64_t)relocations[i].r_addend);
        }
    }
}

/* This runs as a callback, once, because glibc unloads no library during one. */
static int separate(struct dl_phdr_info *info, size_t size, void *user)
{
    (void)info;
    (void)size;
    (void)user;
    library_list list = {.count = 0};
    dl_iterate_phdr(list_library, &list);
    size_t llvm_count = 0;
    for (size_t i = 0; i < list.count; i++) {
        llvm_count += list.libraries[i].is_llvm;
    }
    for (size_t i = 0; llvm_count > 1 && i < list.count; i++) {
        rebind(&list, &list.libraries[i]);
    }
    return 1;
}

void gpuspv_separate_llvms(void)
{
    dl_iterate_phdr(separate, NULL);
}

#else

void gpuspv_separate_llvms(void)
{
}

#endif
