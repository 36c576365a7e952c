// The `berth` that a wheel puts on the PATH. It runs the real program, which is inside the Python
// package so that the module finds it however the package is installed. A script would add an
// interpreter's start-up time, and would change the environment that jobs inherit.
#include <glob.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <string>
#include <string_view>

namespace {

/// berth's exit status for a failure that is not the user's.
constexpr int failure_status = 3;

/// Returns this program's folder, with glob's special characters escaped.
std::string own_folder_pattern() {
    std::array<char, PATH_MAX> buffer{};
    if (::readlink("/proc/self/exe", buffer.data(), buffer.size() - 1) < 0) {
        return {};
    }
    const std::string_view path = buffer.data();
    std::string pattern;
    for (const char letter : path.substr(0, path.rfind('/'))) {
        if (std::string_view("*?[\\").find(letter) != std::string_view::npos) {
            pattern += '\\';
        }
        pattern += letter;
    }
    return pattern;
}

/// Returns only if no folder that matches `packages` holds this version of berth.
void run_from(const std::string& packages, char** argv) {
    // One prefix may hold several versions of Python, each with its own version of berth.
    const std::string pattern =
        packages + "/berth_compute-" BERTH_VERSION ".dist-info/../berth/berth";
    glob_t found{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): this program has one thread
    if (::glob(pattern.c_str(), 0, nullptr, &found) == 0) {
        ::execv(*found.gl_pathv, argv);
        std::perror(*found.gl_pathv);
    }
    ::globfree(&found);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only if memory runs out
int main(int /*argc*/, char** argv) {
    if (const std::string folder = own_folder_pattern(); !folder.empty()) {
        run_from(folder + "/../lib*/python3*/*-packages", argv);  // a venv, --user or --prefix
        run_from(folder + "/..", argv);                           // --target
        run_from(folder + "/../..", argv);  // uv's cache, with --link-mode symlink
    }
    static_cast<void>(
        std::fputs("error: cannot run the program in berth's Python package\n"
                   "hint: run `python -m berth`, or reinstall berth-compute\n",
                   stderr));
    return failure_status;
}
