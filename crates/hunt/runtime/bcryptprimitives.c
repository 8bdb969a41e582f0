// Rust's standard library needs this DLL for random numbers, and wine 8 lacks it.

#include <windows.h>

#include <ntsecapi.h>

__declspec(dllexport) BOOL ProcessPrng(BYTE *bytes, SIZE_T size) {
    return RtlGenRandom(bytes, size);
}
