#include "sim/app/api/workers/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <system_error>
#include <vector>

#include "sim/app/api/workers/messages.h"

namespace tilesim {
namespace {

std::filesystem::path worker_beside_library() {
  Dl_info library{};
  if (dladdr(reinterpret_cast<void*>(&worker_beside_library), &library) == 0) return kWorkerName;
  std::error_code ignored;
  return std::filesystem::canonical(library.dli_fname, ignored).parent_path() / "tilesim" /
         kWorkerName;
}

// Found as the library is loaded: its path may be relative, and the host may change its folder.
std::filesystem::path library_worker = worker_beside_library();
bool program_is_its_own_worker = false;

std::string worker_program() {
  if (!program_is_its_own_worker) return library_worker;
  // Profilers need the real path. The link still works once an upgrade has replaced the file.
  std::error_code replaced;
  const std::filesystem::path path = std::filesystem::canonical("/proc/self/exe", replaced);
  return replaced ? "/proc/self/exe" : path;
}

// A host with a closed standard stream would otherwise print into the socket.
int above_standard_streams(int descriptor) {
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, kWorkerSocket + 1);
  close(descriptor);
  return moved;
}

// Returns an errno value. The worker keeps nothing of the host's open but standard error.
int spawn_worker(pid_t& pid, const std::string& program, int socket) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kWorkerSocket);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, kWorkerSocket + 1);

  // Ctrl-C reaches the whole process group, and what it means is for the caller to say.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGINT);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::string name = kWorkerName;
  const std::array<char*, 2> words{name.data(), nullptr};
  // Each run is a new process, and a quarter of a short one would go to faults on small pages.
  std::string huge_pages = "GLIBC_TUNABLES=glibc.malloc.hugetlb=1";
  std::vector<char*> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.push_back(*variable);
  variables.insert(variables.end(), {huge_pages.data(), nullptr});
  const int error =
      posix_spawn(&pid, program.c_str(), &files, &attributes, words.data(), variables.data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

}  // namespace

void start_workers_from_this_program() { program_is_its_own_worker = true; }

void start_workers_from(const std::string& program) { library_worker = program; }

WorkerProcess::WorkerProcess() {
  const std::string program = worker_program();
  std::array<int, 2> ends{};
  int error = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0 ? 0 : errno;
  if (error == 0) {
    socket_ = above_standard_streams(ends[0]);
    error = socket_ < 0 ? errno : spawn_worker(pid_, program, ends[1]);
    close(ends[1]);
  }
  if (error == 0) return;
  close(socket_);
  throw std::system_error(error, std::generic_category(),
                          fmt::format("cannot start the worker process {}", program));
}

WorkerProcess::~WorkerProcess() {
  end();
  close(socket_);
}

int WorkerProcess::end() {
  int status = 0;
  if (pid_ == 0) return status;
  shutdown(socket_, SHUT_RDWR);
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return status;
}

}  // namespace tilesim
