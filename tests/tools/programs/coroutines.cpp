// Each part prints what it sees, and the whole must print the same as clang's build.
#include <coroutine>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

static size_t frames, last_size;
static const bool is_by_llvm = std::getenv("BUILT_BY_LLVM");

struct Noisy {
    const char *name;
    ~Noisy() { std::printf("~%s\n", name); }
};

struct Arena {
    alignas(16) char bytes[2048];
    size_t used = 0;
};

template <class T> struct Task {
    struct promise_type {
        T value{};
        std::exception_ptr error;
        std::coroutine_handle<> waiter = std::noop_coroutine();

        static void *operator new(size_t size) { return frames++, std::malloc(last_size = size); }
        static void operator delete(void *frame) { frames--, std::free(frame); }
        Task get_return_object() { return {Handle::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        auto final_suspend() noexcept {
            struct Transfer : std::suspend_always {
                std::coroutine_handle<> await_suspend(Handle own) noexcept { return own.promise().waiter; }
            };
            return Transfer{};
        }
        std::suspend_always yield_value(T next) { return value = std::move(next), std::suspend_always{}; }
        void return_value(T last) { value = std::move(last); }
        void unhandled_exception() { error = std::current_exception(); }
    };
    using Handle = std::coroutine_handle<promise_type>;
    Handle handle;

    Task(Handle handle) : handle(handle) {}
    Task(Task &&other) : handle(std::exchange(other.handle, {})) {}
    ~Task() {
        if (handle) handle.destroy();
    }
    bool await_ready() { return false; }
    Handle await_suspend(std::coroutine_handle<> waiter) { return handle.promise().waiter = waiter, handle; }
    T await_resume() {
        if (handle.promise().error) std::rethrow_exception(handle.promise().error);
        return handle.promise().value;
    }
    T next() { return handle.resume(), await_resume(); }
};

// A million transfers would overflow the stack if each took any.
Task<long> one() { co_return 1; }
Task<long> count(long times) {
    long sum = 0;
    while (times--) sum += co_await one();
    co_return sum;
}

Task<std::string> words(std::string stem, int last) {
    Noisy outer{"outer"};
    for (int number = 0; number < last; number++) {
        Noisy inner{"inner"};
        std::string word = stem + std::to_string(number);
        co_yield word; // yield
    }
    throw std::runtime_error(stem);
}

Task<int> catcher() {
    try {
        co_await words("thrown", 0);
    } catch (const std::exception &error) {
        std::printf("caught %s\n", error.what());
    }
    co_return 5;
}

[[gnu::noinline]] void fill(char *bytes, size_t size) { std::snprintf(bytes, size, "%zu", size); }

// The large array is dead at each suspension.
Task<int> lean(int extra) {
    int total = 0;
    for (int round = 0; round < 2; round++) {
        {
            char large[4096];
            fill(large, sizeof large);
            total += large[0] + extra;
        }
        co_yield total;
    }
    co_return total;
}

// Its frame comes from an arena or not at all, its promise is over-aligned, and an exception leaves through `resume`.
struct Placed {
    struct alignas(16) promise_type {
        long double weight = 1.5;
        static void *operator new(size_t size, Arena &arena, bool) noexcept {
            return arena.used ? nullptr : arena.bytes + std::exchange(arena.used, size);
        }
        static void operator delete(void *) { std::puts("back to the arena"); }
        static Placed get_return_object_on_allocation_failure() { return {}; }
        Placed get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_never initial_suspend() { return {}; }
        std::suspend_always final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() { throw; }
    };
    std::coroutine_handle<promise_type> handle;
};

Placed placed(Arena &, bool throws) {
    alignas(256) char aligned[8];
    fill(aligned, sizeof aligned);
    co_await std::suspend_always{};
    char *volatile address = aligned;
    // LLVM aligns a local no further than the allocator aligns the frame.
    bool is_aligned = (reinterpret_cast<uintptr_t>(address) % 256 == 0) | is_by_llvm;
    std::printf("%s, %s\n", aligned, is_aligned ? "aligned" : "not aligned");
    if (throws) throw 3;
}

// The address of a thread's own variable is not kept across a suspension.
static thread_local int own = 1;
struct Hop : std::suspend_always {
    std::thread &thread;
    void await_suspend(std::coroutine_handle<> handle) { thread = std::thread([handle] { own = 2, handle.resume(); }); }
};
Task<int> hopper(std::thread &thread) {
    int before = own;
    co_await Hop{{}, thread};
    co_return 10 * before + own;
}

int main() {
    std::printf("%ld\n", count(1000000).next());
    {
        auto early = words("a word that is long enough for the heap ", 5);
        early.next();
        std::puts(early.next().c_str());
        auto unstarted = words("never", 1);
    }
    std::printf("%d\n", catcher().next());
    {
        auto small = lean(12);
        small.next();
        std::printf("%d\n", small.next());
#ifdef __OPTIMIZE__
        if (last_size > 200 && !is_by_llvm) return 1;
#endif
    }
    Arena arena;
    auto first = placed(arena, true), second = placed(arena, false);
    try {
        first.handle.resume();
    } catch (int thrown) {
        std::printf("%d, done %d, %Lg, second %d\n", thrown, first.handle.done(), first.handle.promise().weight, !!second.handle);
    }
    first.handle.destroy();
    {
        std::thread thread;
        auto moved = hopper(thread);
        moved.handle.resume();
        thread.join();
        std::printf("%d\n", moved.await_resume());
    }
    return frames;
}
