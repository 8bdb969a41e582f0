// A coroutine that throws and catches between its suspensions, with no library but `printf`. It is in the first half.

extern "C" int printf(const char *, ...);

#if HALF == 0

namespace std {
template <class Result, class...> struct coroutine_traits { using promise_type = typename Result::promise_type; };
template <class = void> struct coroutine_handle {
    void *frame;
    static coroutine_handle from_address(void *frame) noexcept { return {frame}; }
};
}

struct Pause {
    bool await_ready() noexcept { return false; }
    template <class Handle> void await_suspend(Handle) noexcept {}
    void await_resume() noexcept {}
};

struct Guard {
    int number;
    Guard(int number) : number(number) {}
    Guard(Guard &&other) : number(other.number + 1) {}
    ~Guard() { printf("-%d ", number); }
};

struct Task {
    struct promise_type {
        Task get_return_object() { return {__builtin_coro_promise(this, 1, true)}; }
        Pause initial_suspend() { return {}; }
        Pause final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    void *frame;
};

void check(int number);
void resume(void *frame);

Task count(Guard given, int limit) {
    int sum = 0;
    for (int number = 0; number < limit; number++) {
        try {
            Guard guard(number);
            sum += number;
            check(number);
            co_await Pause();
            sum *= 2;
            check(sum);
        } catch (int thrown) {
            printf("caught%d:%d ", thrown, sum + given.number);
            if (thrown > 20) throw;
        }
    }
}

int main() {
    for (int limit = 2; limit < 9; limit += 3) {
        Task task = count(50, limit);
        try {
            while (!__builtin_coro_done(task.frame)) resume(task.frame);
        } catch (int thrown) {
            printf("left%d done%d ", thrown, __builtin_coro_done(task.frame));
        }
        __builtin_coro_destroy(task.frame);
        printf("\n");
    }
}

#else

void resume(void *frame) { __builtin_coro_resume(frame); }

void check(int number) {
    if (number % 3 == 2 || number > 20) throw number;
}

#endif
