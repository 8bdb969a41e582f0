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

// MinGW's headers and its `long double` need these.
#[cfg(target_env = "gnu")]
linked!(of_c_library:
    __acrt_iob_func
    __mingw_printf __mingw_fprintf __mingw_sprintf __mingw_snprintf __mingw_vprintf __mingw_vfprintf __mingw_vsprintf
    __mingw_vsnprintf __mingw_vfscanf __mingw_vsscanf __mingw_strtod __mingw_strtof __mingw_strtold __strtod
    snprintf vsnprintf strtof strtold strtoll strtoull
    __fixxfti __fixunsxfti __floattixf __floatuntixf __powixf2 __mulsc3 __muldc3 __mulxc3 __divsc3 __divdc3 __divxc3
    fabsf frexpf ldexpf acosl asinl atan2l atanl ceill coshl cosl exp2l expl fabsl floorl fmal fmaxl fminl fmodl frexpl
    ldexpl llrintl llroundl log10l log2l logl lrintl lroundl modfl nearbyintl powl rintl roundl sinhl sinl sqrtl tanhl tanl
    truncl
);

#[cfg(target_env = "msvc")]
linked!(of_c_library: __security_cookie __report_gsfailure);

pub fn find(name: &[u8]) -> Option<usize> {
    of_compiler(name).or_else(|| of_c_library(name))
}
