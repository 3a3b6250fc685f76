#pragma once

/// Compiles a function once per SIMD width; the dynamic loader selects the version that the processor supports.
/// Disabled under sanitizers, which are not yet initialised when the ifunc resolver runs.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) && !defined(__SANITIZE_ADDRESS__)
#define LAGLENS_VECTORISED [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define LAGLENS_VECTORISED
#endif
