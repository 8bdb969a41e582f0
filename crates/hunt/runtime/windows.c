// Linked into each test program for Windows. It adds to MinGW's libraries what code for MSVC and code for Linux expect.

#include <fcntl.h>
#include <io.h>
#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <windows.h>

int _fltused;

__asm__(".globl __chkstk\n__chkstk: jmp ___chkstk_ms\n"
        ".globl __CxxFrameHandler3\n__CxxFrameHandler3: jmp __CxxFrameHandler\n");

// The description of an `int` as an exception, which lists the one type that it can be caught as.
__asm__(".section .rdata\n.balign 8\n"
        ".Lint: .quad 0, 0\n.asciz \".H\"\n.balign 4\n"
        ".Las_int: .long 1\n.rva .Lint\n.long 0, -1, 0, 4, 0\n"
        ".Ltypes: .long 1\n.rva .Las_int\n"
        ".globl thrown\nthrown: .long 0, 0, 0\n.rva .Ltypes\n.text\n");

__attribute__((constructor(101))) static void keep_output_as_it_is(void) {
    _setmode(_fileno(stdout), _O_BINARY);
}

int dprintf(int file, const char *format, ...) {
    char text[1024];
    va_list rest;
    va_start(rest, format);
    int length = vsnprintf(text, sizeof text, format, rest);
    va_end(rest);
    return _write(file, text, length);
}

// Enough for memory with guard pages: it is reserved, and a part of it is then made writable.

void *mmap(void *, size_t size, int, int, int, long long) {
    return VirtualAlloc(NULL, size, MEM_RESERVE, PAGE_NOACCESS);
}

int mprotect(void *start, size_t size, int) {
    return size && !VirtualAlloc(start, size, MEM_COMMIT, PAGE_READWRITE);
}

void *aligned_alloc(size_t align, size_t size) {
    return _aligned_malloc(size, align);
}
