// Turns libjpeg's errors, which leave by longjmp, into return values.
#pragma once

#include <csetjmp>
#include <cstddef>
#include <cstdio>
#include <new>

// jpeglib.h needs size_t and FILE, and jerror.h needs jpeglib.h.
#include <jpeglib.h>

#include <jerror.h>

namespace seekless::image {

// An error manager that prints nothing, and ends the work at an error or at a warning that means lost pixels.
class LibjpegErrors : public jpeg_error_mgr {
 public:
  LibjpegErrors() {
    jpeg_std_error(this);
    error_exit = Fail;
    emit_message = [](j_common_ptr codec, int level) {
      if (level < 0 && MeansDamage(codec->err->msg_code)) Fail(codec);
    };
  }

  // Returns false if libjpeg failed during `work`, which must hold nothing with a destructor while it calls libjpeg.
  // A lack of memory is no fault of the file, and throws std::bad_alloc.
  template <class Work>
  bool Try(const Work& work) {
    if (setjmp(landing_) != 0) {
      if (msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
      return false;
    }
    work();
    return true;
  }

  [[noreturn]] static void Fail(j_common_ptr codec) {
    auto* self = static_cast<LibjpegErrors*>(codec->err);
    self->format_message(codec, self->message_);
    std::longjmp(self->landing_, 1);
  }

  // libjpeg's words for the failure.
  const char* message() const { return message_; }

 private:
  static bool MeansDamage(int warning) {
    return warning == JWRN_JPEG_EOF || warning == JWRN_HIT_MARKER || warning == JWRN_HUFF_BAD_CODE ||
           warning == JWRN_ARITH_BAD_CODE || warning == JWRN_MUST_RESYNC;
  }

  std::jmp_buf landing_;
  char message_[JMSG_LENGTH_MAX] = {};
};

}  // namespace seekless::image
