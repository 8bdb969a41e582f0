//! The routines that no DLL has, since each program links its own copy. Code in memory gets this program's.

/// Defines a function that finds these by name. Only their addresses are taken, so their types do not matter.
macro_rules! linked {
    ($function:ident: $($name:ident)*) => {
        #[allow(clashing_extern_declarations, reason = "they are never called from here")]
        fn $function(name: &[u8]) -> Option<usize> {
            unsafe extern "C" {
                $(fn $name();)*
            }
            let all = [$((stringify!($name), $name as *const ())),*];
            all.iter().find(|known| known.0.as_bytes() == name).map(|known| known.1 as usize)
        }
    };
}

linked!(of_compiler:
    __divti3 __udivti3 __modti3 __umodti3 __fixsfti __fixdfti __fixunssfti __fixunsdfti
    __floattisf __floattidf __floatuntisf __floatuntidf __powisf2 __powidf2
);

// What MinGW's headers call, and what C99 and `long double` add to `msvcrt.dll`.
#[cfg(target_env = "gnu")]
linked!(of_c_library:
    __acrt_iob_func _Unwind_Resume __gcc_personality_seh0
    __mingw_printf __mingw_fprintf __mingw_sprintf __mingw_snprintf __mingw_vprintf __mingw_vfprintf __mingw_vsprintf
    __mingw_vsnprintf __mingw_vfscanf __mingw_vsscanf __mingw_strtod __mingw_strtof __mingw_strtold __strtod
    snprintf vsnprintf strtof strtold strtoll strtoull
    __fixxfti __fixunsxfti __floattixf __floatuntixf __powixf2 __mulsc3 __muldc3 __mulxc3 __divsc3 __divdc3 __divxc3
    feclearexcept fegetenv fegetround feraiseexcept fesetenv fesetround fetestexcept
    acosh acoshf acoshl asinh asinhf asinhl atanh atanhf atanhl cbrt cbrtf cbrtl copysign copysignf copysignl erf erff
    erfl erfc erfcf erfcl exp2 exp2f exp2l expm1 expm1f expm1l fdim fdimf fdiml fma fmaf fmal fmax fmaxf fmaxl fmin
    fminf fminl hypot hypotf hypotl ilogb ilogbf ilogbl lgamma lgammaf lgammal llrint llrintf llrintl llround llroundf
    llroundl log1p log1pf log1pl log2 log2f log2l logb logbf logbl lrint lrintf lrintl lround lroundf lroundl nan nanf
    nanl nearbyint nearbyintf nearbyintl nextafter nextafterf nextafterl remainder remainderf remainderl remquo
    remquof remquol rint rintf rintl round roundf roundl scalbn scalbnf scalbnl tgamma tgammaf tgammal trunc truncf
    truncl acosl asinl atanl atan2l ceill cosl coshl expl fabsl floorl fmodl frexpl ldexpl logl log10l modfl powl sinl
    sinhl sqrtl tanl tanhl fabsf frexpf ldexpf
);

#[cfg(target_env = "msvc")]
linked!(of_c_library: __security_cookie __report_gsfailure);

pub fn find(name: &[u8]) -> Option<usize> {
    of_compiler(name).or_else(|| of_c_library(name))
}
