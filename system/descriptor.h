#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <string>
#include <utility>

#include "system/file.h"

namespace seekless::system {

// Owns a file descriptor. A failure to open is kept and not thrown, since it is often one file's own problem.
class Descriptor {
 public:
  // Takes what open has just returned.
  explicit Descriptor(int opened) : fd_(opened), error_(opened < 0 ? errno : 0) {}
  // Opens for reading.
  explicit Descriptor(const char* path, int folder = AT_FDCWD)
      : Descriptor(OpenUnlessFifo(folder, path, O_RDONLY | O_NOCTTY)) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)), error_(other.error_) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(error_, other.error_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }
  int error() const { return error_; }  // the errno value, or 0

  // Fewer bytes than asked at the end of the file, or on a failure.
  std::string Peek(uint64_t offset, size_t count) const {
    std::string bytes(count, '\0');
    bytes.resize(std::max<ssize_t>(0, pread(fd_, bytes.data(), count, static_cast<off_t>(offset))));
    return bytes;
  }

 private:
  int fd_;
  int error_;
};

// These errno values say nothing about a file, which must not be left out for them.
inline bool IsFaultOfMachine(int code) {
  constexpr std::array kCodes = {EMFILE,    ENFILE,     ENOMEM,       ESTALE,     ENOTCONN,  ECONNABORTED,
                                 ETIMEDOUT, EHOSTDOWN,  EHOSTUNREACH, ENODEV,     ENOMEDIUM, ESHUTDOWN,
                                 EAGAIN,    ECONNRESET, ENETDOWN,     ENETUNREACH};
  return std::find(kCodes.begin(), kCodes.end(), code) != kCodes.end();
}

inline int64_t ModifiedNanoseconds(const struct stat& status) {
  return static_cast<int64_t>(static_cast<uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 + status.st_mtim.tv_nsec);
}

}  // namespace seekless::system
