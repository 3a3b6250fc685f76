#pragma once

#include <span>

#include "app/project/document/document.h"

namespace laglens::project {

struct Example {
    const char* key;  ///< For `laglens example`, and the stem of its project file.
    const char* title;
    const char* description;  ///< What it holds, in one line.
    const char* guide;        ///< What its result shows in the window, and what to try next.
};

std::span<const Example> getExamples();

/// Throws UsageError, which lists the keys, if no example has `key`.
const Example& getExample(std::string_view key);

/// Synthesises an example's recordings into `directory`, which it creates, with a project KEY.laglens that analyses
/// them and KEY-truth.csv, which lists the synthetic events or velocity changes. Returns the project's path. An
/// existing project may contain the user's changes, and is not overwritten. Throws Error, also instead of overwriting
/// recordings that it did not write.
QString writeExample(std::string_view key, const QString& directory);

}  // namespace laglens::project
