// ThreadSanitizer cannot see locks in uninstrumented libraries. So oneTBB is limited to the calling thread, and calls
// from Qt and GLib, which allocate and free for Qt's threads, are suppressed. All project code is checked.
#ifdef __SANITIZE_THREAD__

#include <tbb/global_control.h>

const tbb::global_control kSerialLoops(tbb::global_control::max_allowed_parallelism, 1);

extern "C" const char* __tsan_default_suppressions() {
    return "called_from_lib:libQt6Core.so\ncalled_from_lib:libQt6Gui.so\ncalled_from_lib:libQt6Test.so\n"
           "called_from_lib:libglib-2.0.so\n";
}

#endif
