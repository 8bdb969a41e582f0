// What a program for MSVC needs besides `msvcrt.dll`.

extern "C" {
void exit(int);
void abort();
int main();
int _fltused;
char _tls_start __attribute__((section(".tls"))), _tls_end __attribute__((section(".tls$ZZZ")));
unsigned _tls_index;
extern const void *const _tls_used[5] = {&_tls_start, &_tls_end, &_tls_index};
void __std_terminate() { abort(); }
void start() { exit(main()); }
}

void operator delete(void *block, unsigned long long) noexcept { operator delete(block); }
const void *type_info_table[1] asm("??_7type_info@@6B@");
