// Writes the JSON Schemas and the Python types from the library's tables.
//
// usage: berth_generate ROOT
#include "shape.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>

namespace {

void write_file(const std::filesystem::path& path, const std::string& content) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream file(path, std::ios::binary);
    if (!(file << content).flush()) {
        throw std::runtime_error("cannot write " + path.string());
    }
}

}  // namespace

int main(int count, char** arguments) try {
    if (count != 2 || arguments[1][0] == '-') {
        std::cerr << "usage: berth_generate ROOT\n";
        return 2;
    }
    const std::filesystem::path root = arguments[1];
    berth::generate::Files files = berth::generate::schema_files();
    files.merge(berth::generate::python_files());
    for (const auto& [path, content] : files) {
        write_file(root / path, content);
    }
    return 0;
} catch (const std::exception& error) {
    std::cerr << "berth_generate: " << error.what() << '\n';
    return 1;
}
