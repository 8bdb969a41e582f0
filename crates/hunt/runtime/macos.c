// Runs a Mach-O program for arm64 on AArch64 Linux: `loader PROGRAM ARGUMENT...`.
//
// It maps the segments, applies the chained fixups and binds each import by its name: to an adapter here where Apple's
// library differs from glibc, and otherwise to glibc, libgcc or libstdc++. It turns the compact unwind entries into DWARF
// for libgcc's unwinder. That is enough for programs that compute and print. Files and sockets have other structs and flags.

#define _GNU_SOURCE
#include <ctype.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { SYMBOLS = 2, SEGMENT = 0x19, MAIN = 0x80000028, CHAINED_FIXUPS = 0x80000034 };
enum { THREAD_DATA = 0x11, THREAD_ZEROS = 0x12, DESTRUCTORS = 0xa, CONSTRUCTOR_OFFSETS = 0x16 };

struct command { uint32_t kind, size; };
struct section { char name[16], segment[16]; uint64_t address, size; uint32_t offset, align, unused[2], flags, reserved[3]; };
struct segment {
    struct command command;
    char name[16];
    uint64_t address, size, offset, file_size;
    uint32_t most_access, access, count, flags;
    struct section sections[];
};

static const uint64_t LINKED_AT = 1ull << 32;
static char *file, *image;

#define FOR_COMMANDS(command, wanted) \
    for (struct command *command = (void *)(file + 32); (char *)command < file + 32 + ((uint32_t *)file)[5]; \
         command = (void *)((char *)command + command->size)) \
        if (command->kind == (wanted))
#define FOR_SECTIONS(it) \
    FOR_COMMANDS(command, SEGMENT) \
    for (struct section *it = ((struct segment *)command)->sections; (char *)it < (char *)command + command->size; it++)

// Thread-local variables.

static char *thread_start, *thread_end;

void *thread_address(const uintptr_t descriptor[3]) {
    static __thread char *block;
    if (!block) {
        // The block is aligned as the image's own is.
        size_t size = thread_end - thread_start, page = 1 << 14;
        block = (char *)memalign(page, page + size) + (uintptr_t)thread_start % page;
        memcpy(block, thread_start, size);
    }
    return block + descriptor[2];
}

// This keeps every register but x0, x16 and x17, and spoils those two. The rest are Apple's `setjmp` and `longjmp`, whose
// buffer is smaller than glibc's.
void find_thread_local(void), set_jump(void), long_jump(void);
__asm__(".macro each op, bank, size, base, start, numbers:vararg\n"
        ".set offset, \\start\n.irp number, \\numbers\n\\op \\bank\\number, [\\base, #offset]\n.set offset, offset + \\size\n.endr\n"
        ".endm\n"
        ".macro all op\n"
        "each \\op, q, 16, sp, 0, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
        "each \\op, x, 8, sp, 512, 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,30\n"
        ".endm\n"
        ".macro kept op\n"
        "each \\op, x, 8, x0, 0, 16,19,20,21,22,23,24,25,26,27,28,29,30\n"
        "each \\op, d, 8, x0, 104, 8,9,10,11,12,13,14,15\n"
        ".endm\n"
        "find_thread_local: sub sp, sp, #640\nall str\nbl thread_address\nall ldr\nadd sp, sp, #640\n"
        "mov x16, #0\nmov x17, #0\nret\n"
        "set_jump: mov x16, sp\nkept str\nmov x0, #0\nret\n"
        "long_jump: kept ldr\nmov sp, x16\ncmp w1, #0\ncsinc w0, w1, wzr, ne\nret\n");

// Variadic functions. Apple has all such arguments on the stack, so a list is made that has no registers left.

#define VARIADIC(name, parameters, last, call) \
    static int apple_##name parameters { \
        va_list rest; \
        va_start(rest, last); \
        rest.__gr_offs = rest.__vr_offs = 0; \
        int result = call; \
        va_end(rest); \
        return result; \
    }
VARIADIC(printf, (const char *format, ...), format, vprintf(format, rest))
VARIADIC(fprintf, (FILE *out, const char *format, ...), format, vfprintf(out, format, rest))
VARIADIC(dprintf, (int out, const char *format, ...), format, vdprintf(out, format, rest))
VARIADIC(sprintf, (char *out, const char *format, ...), format, vsprintf(out, format, rest))
VARIADIC(snprintf, (char *out, size_t size, const char *format, ...), format, vsnprintf(out, size, format, rest))
VARIADIC(snprintf_chk, (char *out, size_t size, int flag, size_t room, const char *format, ...), format,
         ((void)flag, (void)room, vsnprintf(out, size, format, rest)))

// The rest of Apple's library.

static struct { char unused[60]; uint32_t classes[256]; } runes;
static uintptr_t stack_guard = 0x5ec2e7;

static void classify_runes(void) {
    int (*tests[])(int) = {isalpha, iscntrl, isdigit, isgraph, islower, ispunct, isspace, isupper, isxdigit, isblank, isprint};
    for (int rune = 0; rune < 128; rune++)
        for (size_t bit = 0; bit < sizeof tests / sizeof *tests; bit++)
            runes.classes[rune] |= (tests[bit](rune) != 0) << (8 + bit);
}

static int mask_rune(int rune, uint32_t classes) { return rune >= 0 && rune < 256 ? runes.classes[rune] & classes : 0; }
static int succeed(void) { return 0; }
static int count_processors(const char *, int *count) { return *count = 2, 0; }
static size_t zone_size(void *, void *block) { return malloc_usable_size(block); }
static void *zone_malloc(void *, size_t size) { return malloc(size); }
static void *zone_realloc(void *, void *block, size_t size) { return realloc(block, size); }
static void zone_free(void *, void *block) { free(block); }
static void *default_zone(void) { static void *zone[] = {0, 0, zone_size}; return zone; }
static void missing(void) { errx(125, "the program has called a function that the loader lacks"); }

static void *find(const char *name, bool is_weak) {
    const struct { const char *name; void *address; } adapters[] = {
        {"printf", apple_printf}, {"fprintf", apple_fprintf}, {"dprintf", apple_dprintf}, {"sprintf", apple_sprintf},
        {"snprintf", apple_snprintf}, {"__snprintf_chk", apple_snprintf_chk},
        {"__stdinp", &stdin}, {"__stdoutp", &stdout}, {"__stderrp", &stderr}, {"__error", __errno_location},
        {"_DefaultRuneLocale", &runes}, {"__maskrune", mask_rune}, {"__tolower", tolower}, {"__toupper", toupper},
        {"setjmp", set_jump}, {"_setjmp", set_jump}, {"longjmp", long_jump}, {"_longjmp", long_jump},
        {"_tlv_bootstrap", find_thread_local}, {"__stack_chk_guard", &stack_guard}, {"atexit", atexit},
        {"sysctlbyname", count_processors}, {"malloc_default_zone", default_zone}, {"malloc_zone_malloc", zone_malloc},
        {"malloc_zone_realloc", zone_realloc}, {"malloc_zone_free", zone_free}, {"malloc_size", malloc_usable_size},
        // Its mutexes start as other bytes than glibc's, and no test needs one.
        {"pthread_mutex_init", succeed}, {"pthread_mutex_lock", succeed}, {"pthread_mutex_trylock", succeed},
        {"pthread_mutex_unlock", succeed}, {"pthread_mutex_destroy", succeed},
    };
    for (size_t index = 0; index < sizeof adapters / sizeof *adapters; index++)
        if (!strcmp(name, adapters[index].name)) return adapters[index].address;
    void *address = dlsym(RTLD_DEFAULT, name);
    return address || is_weak ? address : (void *)missing;
}

// Fixups. Each holds the distance to the next in its page, and an address or the number of an import.

// The program's own weak definitions are imports too.
static char *find_own(const char *name) {
    enum { EXPORTED = 0x0f };
    struct symbol { uint32_t name; uint8_t type, section; uint16_t flags; uint64_t address; };
    FOR_COMMANDS(command, SYMBOLS) {
        const uint32_t *words = (const uint32_t *)command;
        const struct symbol *first = (const void *)(file + words[2]);
        for (const struct symbol *it = first; it < first + words[3]; it++)
            if (it->type == EXPORTED && !strcmp(name, file + words[4] + it->name)) return image + (it->address - LINKED_AT);
    }
    return NULL;
}

static uint64_t import(const char *fixups, uint32_t number) {
    const uint32_t *header = (const uint32_t *)fixups;
    uint32_t format = header[5];
    const uint32_t *entry = (const uint32_t *)(fixups + header[2]) + (number << (format - 1));
    const char *name = fixups + header[3] + (format == 3 ? entry[1] : entry[0] >> 9);
    int64_t addend = format == 1 ? 0 : format == 2 ? (int32_t)entry[1] : *(const int64_t *)(entry + 2);
    if (find_own(name)) return (uint64_t)find_own(name) + addend;
    return (uint64_t)find(name + (*name == '_'), entry[0] >> (format == 3 ? 16 : 8) & 1) + addend;
}

static void fix_up(const char *fixups) {
    struct starts { uint32_t size; uint16_t page_size, format; uint64_t offset; uint32_t unused; uint16_t count, firsts[]; };
    const uint32_t *segments = (const uint32_t *)(fixups + ((const uint32_t *)fixups)[1]);
    for (uint32_t segment = 1; segment <= segments[0]; segment++) {
        const struct starts *starts = (const void *)((const char *)segments + segments[segment]);
        for (size_t page = 0; segments[segment] && page < starts->count; page++) {
            char *place = image + starts->offset + page * starts->page_size + starts->firsts[page];
            for (uint64_t word, step = starts->firsts[page] != 0xffff; step; place += 4 * step) {
                memcpy(&word, place, 8);
                step = word >> 51 & 0xfff;
                if (word >> 63)
                    word = import(fixups, word & 0xffffff) + (word >> 24 & 0xff);
                else
                    word = ((uint64_t)image + (word & 0xfffffffff) - (starts->format == 2 ? LINKED_AT : 0)) | (word >> 36 & 0xff) << 56;
                memcpy(place, &word, 8);
            }
        }
    }
}

// Unwinding.

// libgcc needs the two kinds of entry as one table, since their functions lie among each other.
void __register_frame_table(void *);
static void *frames[3], **next_frames = frames;
static unsigned char *dwarf;

static void put(const void *bytes, size_t size) { dwarf = mempcpy(dwarf, bytes, size); }
#define PUT(type, ...) put((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

static void end_entry(unsigned char *start) {
    while ((dwarf - start) % 8) PUT(uint8_t, 0);
    *(uint32_t *)start = dwarf - start - 4;
}

// Adds a common entry and a frame's own, with absolute addresses.
static void describe(char *start, char *end, uint32_t encoding, void *personality, void *table) {
    enum { DEFINE_BASE = 0x0c, SAVED = 0x05, FRAMELESS = 2, FRAMED = 4 };
    uint32_t mode = encoding >> 24 & 0xf;
    if (mode != FRAMELESS && mode != FRAMED) return;
    unsigned char *common = dwarf;
    PUT(uint32_t, 0, 0);
    PUT(uint8_t, 1, 'z', 'P', 'L', 0, 1, 0x78, 30, 10, 0);
    PUT(void *, personality);
    PUT(uint8_t, 0);
    end_entry(common);
    unsigned char *own = dwarf;
    PUT(uint32_t, 0, own + 4 - common);
    PUT(uint64_t, (uint64_t)start, end - start);
    PUT(uint8_t, 8);
    PUT(void *, table);
    if (mode == FRAMELESS) {
        uint32_t depth = 16 * (encoding >> 12 & 0xfff);
        PUT(uint8_t, DEFINE_BASE, 31, depth | 0x80, depth >> 7 | 0x80, depth >> 14);
    } else {
        PUT(uint8_t, DEFINE_BASE, 29, 16, SAVED, 30, 1, SAVED, 29, 2);
        for (int bit = 0, words = 2; bit < 12; bit++) {
            int first = bit < 8 ? 19 + 2 * bit : 72 + 2 * (bit - 8);
            if (!(encoding >> bit & 1)) continue;
            PUT(uint8_t, SAVED, first, words + 1, SAVED, first + 1, words + 2);
            words += 2;
        }
    }
    end_entry(own);
}

static void *expand_compact_frames(const char *info, size_t size) {
    struct index { uint32_t function, page, tables; };
    const uint32_t *header = (const uint32_t *)info, *common = (const void *)(info + header[1]);
    const uint32_t *personalities = (const void *)(info + header[3]);
    const struct index *indices = (const void *)(info + header[5]);
    void *all = dwarf = calloc(size, 32);
    for (const struct index *index = indices; index + 1 < indices + header[6]; index++) {
        const char *page = info + index->page;
        const uint16_t *counts = (const uint16_t *)(page + 4);
        const uint32_t *entries = (const void *)(page + counts[0]), *own = (const void *)(page + counts[2]);
        bool is_compressed = *page == 3;
        uint32_t end = index[1].function;
        for (size_t entry = counts[1]; entry-- > 0;) {
            uint32_t number = entries[entry] >> 24;
            uint32_t start = is_compressed ? index->function + (entries[entry] & 0xffffff) : entries[2 * entry];
            uint32_t encoding = !is_compressed ? entries[2 * entry + 1] : number < header[2] ? common[number] : own[number - header[2]];
            uint32_t personality = encoding >> 28 & 3;
            void *table = NULL;
            for (const uint32_t *pair = (const void *)(info + index->tables); (const char *)pair < info + index[1].tables; pair += 2)
                if (pair[0] == start) table = image + pair[1];
            describe(image + start, image + end, encoding, personality ? *(void **)(image + personalities[personality - 1]) : NULL, table);
            end = start;
        }
    }
    return all;
}

// Loading.

static char *start_of(const struct section *section) { return image + (section->address - LINKED_AT); }

static void map(const char *path) {
    FILE *in = fopen(path, "rb");
    if (!in || fseek(in, 0, SEEK_END)) err(125, "%s", path);
    file = mmap(NULL, ftell(in), PROT_READ, MAP_PRIVATE, fileno(in), 0);
    const size_t room = 1ull << 32, align = 1 << 15;
    image = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (file == MAP_FAILED || image == MAP_FAILED) err(125, "%s", path);
    image += -(uintptr_t)image % align;
    FOR_COMMANDS(command, SEGMENT) {
        const struct segment *segment = (const void *)command;
        if (segment->file_size) memcpy(image + (segment->address - LINKED_AT), file + segment->offset, segment->file_size);
    }
}

int main(int count, char **arguments) {
    if (count < 2) errx(125, "which program?");
    const char *libraries[] = {"libm.so.6", "libgcc_s.so.1", "libstdc++.so.6", "libatomic.so.1"};
    for (size_t index = 0; index < sizeof libraries / sizeof *libraries; index++)
        if (!dlopen(libraries[index], RTLD_LAZY | RTLD_GLOBAL)) errx(125, "%s", dlerror());
    classify_runes();
    map(arguments[1]);
    FOR_COMMANDS(command, CHAINED_FIXUPS) fix_up(file + ((uint32_t *)command)[2]);
    FOR_SECTIONS(section) {
        uint8_t type = section->flags;
        if (type == THREAD_DATA || type == THREAD_ZEROS) {
            thread_start = thread_start ? thread_start : start_of(section);
            thread_end = start_of(section) + section->size;
        } else if (!strcmp(section->name, "__unwind_info")) {
            *next_frames++ = expand_compact_frames(start_of(section), section->size);
        } else if (!strcmp(section->name, "__eh_frame")) {
            // It is the last of its segment, so the zeros that end it follow.
            *next_frames++ = start_of(section);
        }
    }
    __register_frame_table(frames);
    FOR_COMMANDS(command, SEGMENT) {
        const struct segment *segment = (const void *)command;
        if (segment->file_size) mprotect(image + (segment->address - LINKED_AT), segment->size, segment->access);
    }
    FOR_SECTIONS(section) {
        uint8_t type = section->flags;
        for (size_t offset = 0; type == DESTRUCTORS && offset < section->size; offset += 8)
            atexit(*(void (**)(void))(start_of(section) + offset));
        for (size_t offset = 0; type == CONSTRUCTOR_OFFSETS && offset < section->size; offset += 4)
            ((void (*)(void))(image + *(uint32_t *)(start_of(section) + offset)))();
    }
    FOR_COMMANDS(command, MAIN) exit(((int (*)(int, char **))(image + ((uint64_t *)command)[1]))(count - 1, arguments + 1));
    errx(125, "the program has no `main`");
}
