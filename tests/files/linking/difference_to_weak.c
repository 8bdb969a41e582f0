const int target = 2;
extern const int distance;

int main(void) {
    return *(const volatile int *)((const char *)&distance + distance);
}
