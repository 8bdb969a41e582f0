// A collector that moves every object each time, and spoils the old one. It finds roots in stack maps and on the shadow stack.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unwind.h>

#ifdef __x86_64__
enum { STACK_POINTER = 7, RETURN_ADDRESS_BYTES = 8 };
#else
enum { STACK_POINTER = 31, RETURN_ADDRESS_BYTES = 0 };
#endif
enum { DIRECT = 2, INDIRECT, CONSTANT, LARGE_CONSTANT };

struct object { struct object *next; int64_t value; struct object *moved; };
struct location { uint8_t kind, unused; uint16_t size, reg, padding; int32_t offset; };
struct record { uint64_t id; uint32_t offset; uint16_t flags, count; struct location locations[]; };
struct function { uint64_t address, frame_size, records; };
struct table { uint32_t version, functions, constants, records; struct function function[]; };
struct map { int32_t roots, described; void *metadata[]; };
struct entry { struct entry *next; struct map *map; struct object *roots[]; };

extern struct table *const table;
extern struct entry *llvm_gc_root_chain;
extern int64_t start(void);
static int moves;

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

static struct object *move(struct object *old) {
    if (!old) return old;
    if (!old->moved) {
        struct object *copy = old->moved = calloc(1, sizeof *old), *next = old->next;
        copy->value = old->value;
        old->value = -1, old->next = (void *)8;
        copy->next = move(next);
    }
    return old->moved;
}

static uint64_t *large_constants(void) { return (uint64_t *)&table->function[table->functions]; }

// The last record that has a number and is not past an address. Statepoints all have the number 0.
static struct record *find(uint64_t id, uint64_t address, struct function **owner) {
    struct record *last = NULL;
    uint64_t reached = 0;
    char *at = (char *)&large_constants()[table->constants];
    for (struct function *function = table->function; function < &table->function[table->functions]; function++)
        for (uint64_t left = function->records; left > 0; left--) {
            struct record *record = (struct record *)at;
            uint64_t own = function->address + record->offset;
            if (record->id == id && own <= address && own > reached) last = record, reached = own, *owner = function;
            at += (sizeof *record + record->count * sizeof(struct location) + 7) / 8 * 8 + 8;
        }
    return id == 0 && reached != address ? NULL : last;
}

static char *address_of(struct _Unwind_Context *frame, struct location at) {
    return (char *)(at.reg == STACK_POINTER ? _Unwind_GetCFA(frame) : _Unwind_GetGR(frame, at.reg)) + at.offset;
}

static int64_t value_of(struct _Unwind_Context *frame, struct location at) {
    int64_t value = 0;
    if (at.kind == CONSTANT) return at.offset;
    if (at.kind == LARGE_CONSTANT) return large_constants()[at.offset];
    if (at.kind == DIRECT) return (int64_t)address_of(frame, at);
    CHECK(at.kind == INDIRECT && at.size <= sizeof value);
    return memcpy(&value, address_of(frame, at), at.size), value;
}

// Each list is a number, its low half, it as a double, the address of a copy, and two constants.
static void check_state(struct _Unwind_Context *frame, struct location *at) {
    int64_t number = value_of(frame, at[0]), bits = value_of(frame, at[2]);
    double converted = number;
    CHECK((uint32_t)value_of(frame, at[1]) == (uint32_t)number && !memcmp(&bits, &converted, 8));
    CHECK(at[3].kind == DIRECT && *(int64_t *)value_of(frame, at[3]) == number);
    CHECK(value_of(frame, at[4]) == -5 && value_of(frame, at[5]) == 1099511627776);
}

static _Unwind_Reason_Code move_roots(struct _Unwind_Context *frame, void *expected_start) {
    uintptr_t *expected = expected_start;
    CHECK(!*expected || *expected == _Unwind_GetCFA(frame));
    struct function *function;
    struct record *record = find(0, _Unwind_GetIP(frame), &function);
    *expected = record && ~function->frame_size ? _Unwind_GetCFA(frame) + function->frame_size + RETURN_ADDRESS_BYTES : 0;
    if (!record) return _URC_NO_REASON;
    int state = value_of(frame, record->locations[2]), count = (record->count - 3 - state) / 2;
    if (state) check_state(frame, &record->locations[3]);
    struct location *pairs = &record->locations[3 + state];
    char *moved[count + 1];
    for (int pair = 0; pair < count; pair++) {
        char *base = (char *)value_of(frame, pairs[2 * pair]), *derived = (char *)value_of(frame, pairs[2 * pair + 1]);
        moved[pair] = (char *)move((struct object *)base) + (derived - base);
    }
    for (int pair = 0; pair < count; pair++)
        if (pairs[2 * pair + 1].kind == INDIRECT) *(char **)address_of(frame, pairs[2 * pair + 1]) = moved[pair];
    return _URC_NO_REASON;
}

void collect(void) {
    uintptr_t expected = 0;
    if (!moves) return;
    if (table) _Unwind_Backtrace(move_roots, &expected);
    for (struct entry *entry = llvm_gc_root_chain; entry; entry = entry->next) {
        CHECK(entry->map->described == 1 && !strcmp(entry->map->metadata[0], "root"));
        for (int root = 0; root < entry->map->roots; root++) entry->roots[root] = move(entry->roots[root]);
    }
}

struct object *allocate(int64_t value) {
    collect();
    struct object *object = calloc(1, sizeof *object);
    object->next = object, object->value = value;
    return object;
}

static _Unwind_Reason_Code check_caller(struct _Unwind_Context *frame, void *request) {
    struct function *function;
    uint64_t *id = request, *frames = id + 1;
    if (++*frames < 2) return _URC_NO_REASON;
    struct record *last = find(*id, _Unwind_GetIP(frame), &function);
    CHECK(last && last->count == 6);
    check_state(frame, last->locations);
    return _URC_END_OF_STACK;
}

// Comes straight after the stack map of this number.
void inspect(uint64_t id) {
    uint64_t request[] = {id, 0};
    _Unwind_Backtrace(check_caller, request);
    CHECK(request[1] == 2);
}

static _Unwind_Reason_Code go_on(int version, _Unwind_Action actions, _Unwind_Exception_Class kind, struct _Unwind_Exception *exception, struct _Unwind_Context *frame, void *data) {
    CHECK(!(actions & _UA_END_OF_STACK));
    return _URC_NO_REASON;
}

// A cleanup that does not resume has caught it.
void may_throw(int64_t number) {
    collect();
    if (number % 4 == 0) _Unwind_ForcedUnwind(calloc(1, sizeof(struct _Unwind_Exception)), go_on, NULL);
}

int main(void) {
    int64_t unmoved = start();
    moves = 1;
    CHECK(start() == unmoved && !llvm_gc_root_chain);
    printf("%lld\n", (long long)unmoved);
}
