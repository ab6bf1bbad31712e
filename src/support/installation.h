#pragma once

#include <filesystem>
#include <string>

// Where Harrow's other parts are. They are found from the running program, so an installation can be moved.
namespace harrow {

/// The folder above the one that holds Harrow's code, which is the program or libharrow.so.
std::filesystem::path installation_folder();

/// `share/harrow`, which the build folder has too.
std::filesystem::path shared_files();

/// The interpreter in HARROW_PYTHON; or else the one that the build names; or else `python3`.
std::string python_program();

/// The folder of the Python packages that come with Harrow, and the entry of the environment that lets it
/// import them.
std::filesystem::path python_packages();
std::string python_path_entry();

}  // namespace harrow
