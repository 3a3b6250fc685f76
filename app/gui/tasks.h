#pragma once

#include "app/project/runner/result.h"

namespace laglens::gui {

/// A goal on the welcome page, with the analysis and the settings that serve it.
struct UserTask {
    const char* title;
    const char* method;  ///< Its name in the field.
    const char* description;
    const char* icon;
    const char* exampleKey;
    const char* dialogTitle;  ///< Says which files to open.
    const char* guide;        ///< What to do once they are open.
    Analysis analysis;
    const char* report = nullptr;  ///< For pairs, the value of the parameter `report`.

    /// Sets the parameters that suit the traces of `result`, of which there is at least one. May be null.
    void (*adaptParameters)(Parameters& parameters, const project::Result& result) = nullptr;
};

/// In the order of the welcome page.
std::span<const UserTask> getUserTasks();

}  // namespace laglens::gui
