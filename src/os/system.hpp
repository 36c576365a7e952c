// Facts about this process and its host that no file holds.
#pragma once

#include "os/deadline.hpp"

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::os {

using Environment = std::map<std::string, std::string, std::less<>>;

Environment environment();

/// One entry of environment(). A variable that is set to nothing gives an empty text.
std::optional<std::string> variable(std::string_view name);

/// From now on, this thread and the threads that it starts with start_thread() read these variables
/// instead of the process's. Another thread can then safely change the environment. Windows needs
/// no such copy.
void use_on_this_thread(std::shared_ptr<const Environment> variables);

std::string host_name();
std::optional<std::string> working_folder();

/// Text that changes at each boot.
std::optional<std::string> boot_identity();

/// This user's cache folder.
std::optional<std::string> cache_folder(const Environment& variables);

/// The folders of a list such as PATH.
std::vector<std::string> split_search_path(std::string_view list);

/// A program's file name, with the system's extension if it has one.
std::string program_file_name(std::string_view name);

/// A path that starts this very program, even after its file was replaced.
std::string own_program();

/// The program or shared library that holds this code.
std::optional<std::string> own_module();

/// The program folder of the installation whose headers the caller was compiled with, or empty.
std::string installed_program_folder();

/// The CPUs that this process may run on.
std::optional<std::vector<int>> affinity();

/// Keeps the calling thread, and what it starts, on those CPUs. Returns whether it could.
bool set_affinity(const std::vector<int>& cpus);

/// Makes this process the parent of its orphaned descendants, if the system supports that.
void adopt_orphans();

/// Runs `work` on a detached thread that receives none of the program's signals.
/// Returns false if no thread can be created.
bool start_thread(std::function<void()> work);

/// Whether a connection to a numeric address is refused outright.
bool refuses_connections(const std::string& address, int port, Deadline deadline);

}  // namespace berth::os
