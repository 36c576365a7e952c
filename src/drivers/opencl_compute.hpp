// The part of OpenCL 1.2 that runs work. The table is separate so that discovery works without it.
// tests/abi checks it against Khronos's headers.
#pragma once

#include "drivers/opencl.hpp"

#include <string_view>

namespace berth::drivers::opencl {

using Context = struct OpaqueClContext*;
using Queue = struct OpaqueClQueue*;
using Buffer = struct OpaqueClBuffer*;
using Program = struct OpaqueClProgram*;
using Kernel = struct OpaqueClKernel*;
using Event = struct OpaqueClEvent*;
using Key = std::uint32_t;
using Count = std::uint32_t;
using Size = std::size_t;

inline constexpr std::uint64_t memory_read_write = 1;
inline constexpr std::uint64_t queue_profiling = 2;
inline constexpr Result complete = 0;
inline constexpr std::intptr_t context_platform = 0x1084;
inline constexpr auto device_platform = Info{0x1031};
inline constexpr Key build_log = 0x1183;
inline constexpr Key kernel_argument_count = 0x1191;
inline constexpr Key kernel_work_group_size = 0x11B0;
inline constexpr Key kernel_local_memory = 0x11B2;
inline constexpr Key event_status = 0x11D3;
inline constexpr Key profiling_start = 0x1282;
inline constexpr Key profiling_end = 0x1283;

inline constexpr Result allocation_failure = -4;
inline constexpr Result out_of_resources = -5;
inline constexpr Result out_of_host_memory = -6;
inline constexpr Result invalid_value = -30;  ///< Lower codes are also the caller's errors.
inline constexpr Result invalid_buffer_size = -61;

/// OpenCL has no error strings. These are the errors that berth's calls can return.
constexpr std::string_view error_name(Result result) {
    switch (result) {
        case -2:
            return "CL_DEVICE_NOT_AVAILABLE";
        case -3:
            return "CL_COMPILER_NOT_AVAILABLE";
        case -4:
            return "CL_MEM_OBJECT_ALLOCATION_FAILURE";
        case -5:
            return "CL_OUT_OF_RESOURCES";
        case -6:
            return "CL_OUT_OF_HOST_MEMORY";
        case -11:
            return "CL_BUILD_PROGRAM_FAILURE";
        case -14:
            return "CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST";
        case -30:
            return "CL_INVALID_VALUE";
        case -36:
            return "CL_INVALID_COMMAND_QUEUE";
        case -38:
            return "CL_INVALID_MEM_OBJECT";
        case -46:
            return "CL_INVALID_KERNEL_NAME";
        case -50:
            return "CL_INVALID_ARG_VALUE";
        case -51:
            return "CL_INVALID_ARG_SIZE";
        case -52:
            return "CL_INVALID_KERNEL_ARGS";
        case -54:
            return "CL_INVALID_WORK_GROUP_SIZE";
        case -55:
            return "CL_INVALID_WORK_ITEM_SIZE";
        case -61:
            return "CL_INVALID_BUFFER_SIZE";
        case -63:
            return "CL_INVALID_GLOBAL_WORK_SIZE";
        default:
            return "unknown error";
    }
}

struct ComputeApi {
    Context (*create_context)(const std::intptr_t*, Count, const Handle*,
                              void (*)(const char*, const void*, Size, void*), void*, Result*);
    Result (*release_context)(Context);
    Queue (*create_queue)(Context, Handle, std::uint64_t, Result*);
    Result (*release_queue)(Queue);
    Result (*flush)(Queue);
    Buffer (*create_buffer)(Context, std::uint64_t, Size, void*, Result*);
    Result (*release_buffer)(Buffer);

    // The last parameters of each are the events to wait for, and the event that it creates.
    Result (*write)(Queue, Buffer, std::uint32_t, Size, Size, const void*, Count, const Event*,
                    Event*);
    Result (*read)(Queue, Buffer, std::uint32_t, Size, Size, void*, Count, const Event*, Event*);
    Result (*copy)(Queue, Buffer, Buffer, Size, Size, Size, Count, const Event*, Event*);
    Result (*fill)(Queue, Buffer, const void*, Size, Size, Size, Count, const Event*, Event*);
    Result (*launch)(Queue, Kernel, Count, const Size*, const Size*, const Size*, Count,
                     const Event*, Event*);
    Result (*marker)(Queue, Count, const Event*, Event*);
    Result (*barrier)(Queue, Count, const Event*, Event*);

    Program (*create_program)(Context, Count, const char**, const Size*, Result*);
    Result (*build_program)(Program, Count, const Handle*, const char*, void (*)(Program, void*),
                            void*);
    Result (*build_info)(Program, Handle, Key, Size, void*, Size*);
    Result (*release_program)(Program);
    Kernel (*create_kernel)(Program, const char*, Result*);
    Result (*release_kernel)(Kernel);
    Result (*kernel_info)(Kernel, Key, Size, void*, Size*);
    Result (*work_group_info)(Kernel, Handle, Key, Size, void*, Size*);
    Result (*set_argument)(Kernel, Count, Size, const void*);

    Event (*create_user_event)(Context, Result*);
    Result (*set_user_event)(Event, Result);
    Result (*wait_for_events)(Count, const Event*);
    Result (*event_info)(Event, Key, Size, void*, Size*);
    Result (*profiling_info)(Event, Key, Size, void*, Size*);
    Result (*release_event)(Event);

    std::string problem;
};

ComputeApi load_compute();

}  // namespace berth::drivers::opencl
