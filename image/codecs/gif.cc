#include <gif_lib.h>

#include <algorithm>
#include <memory>
#include <string>

#include "image/codecs/decoders.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

int ReadGifBytes(GifFileType* gif, GifByteType* out, int wanted) {
  auto& rest = *static_cast<std::span<const uint8_t>*>(gif->UserData);
  const size_t bytes = std::min<size_t>(wanted, rest.size());
  std::copy_n(rest.data(), bytes, out);
  rest = rest.subspan(bytes);
  return static_cast<int>(bytes);
}

[[noreturn]] void ThrowGifError(int code) {
  const char* cause = code == D_GIF_ERR_READ_FAILED ? "the file is truncated" : GifErrorString(code);
  throw CorruptDataError(std::string("damaged GIF: ") + (cause != nullptr ? cause : "its data is invalid"));
}

void CheckGifCall(const GifFileType* gif, int result) {
  if (result != GIF_OK) ThrowGifError(gif->Error);
}

// Reads up to the first frame's pixels. Returns the index that shows around the frame: its transparent one, else 0.
uint8_t SeekFirstGifFrame(GifFileType* gif) {
  uint8_t surround = 0;
  for (GifRecordType type = UNDEFINED_RECORD_TYPE; type != IMAGE_DESC_RECORD_TYPE;) {
    // As Pillow does, pass over stray bytes between records.
    if (DGifGetRecordType(gif, &type) != GIF_OK && gif->Error != D_GIF_ERR_WRONG_RECORD) ThrowGifError(gif->Error);
    gif->Error = D_GIF_SUCCEEDED;
    if (type == TERMINATE_RECORD_TYPE) throw CorruptDataError("damaged GIF: it holds no picture");
    if (type != EXTENSION_RECORD_TYPE) continue;
    int code = 0;
    GifByteType* block = nullptr;  // its length, then its bytes
    CheckGifCall(gif, DGifGetExtension(gif, &code, &block));
    GraphicsControlBlock control;
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
        DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK && control.TransparentColor >= 0) {
      surround = control.TransparentColor;
    }
    while (block != nullptr) CheckGifCall(gif, DGifGetExtensionNext(gif, &block));
  }
  CheckGifCall(gif, DGifGetImageDesc(gif));
  return surround;
}

void ReadGifFrame(GifFileType* gif, const Planes& frame) {
  const auto read_rows = [&](int first, int step) {
    for (int y = first; y < frame.height; y += step) CheckGifCall(gif, DGifGetLine(gif, frame.Row(0, y), frame.width));
  };
  if (!gif->Image.Interlace) return read_rows(0, 1);
  read_rows(0, 8);
  read_rows(4, 8);
  read_rows(2, 4);
  read_rows(1, 2);
}

using OpenedGif = std::unique_ptr<GifFileType, void (*)(GifFileType*)>;

// Reading advances `rest`, which outlives the result.
OpenedGif OpenGif(std::span<const uint8_t>& rest) {
  int error = 0;
  OpenedGif gif(DGifOpen(&rest, ReadGifBytes, &error), [](GifFileType* opened) { DGifCloseFile(opened, nullptr); });
  if (!gif) ThrowGifError(error);
  return gif;
}

// The screen, enlarged to hold the frame that was read last.
Size GifCanvasSize(const GifFileType& gif) {
  const GifImageDesc& frame = gif.Image;
  CheckedImageSize("GIF", frame.Width, frame.Height);
  return CheckedImageSize("GIF", std::max(gif.SWidth, frame.Left + frame.Width),
                          std::max(gif.SHeight, frame.Top + frame.Height));
}

// Fills the first of the planes.
Planes ReadGifIndices(GifFileType* gif, int planes, PlaneBuffer& buffer) {
  const uint8_t surround = SeekFirstGifFrame(gif);
  const GifImageDesc& frame = gif->Image;
  const Box box = {frame.Left, frame.Top, frame.Left + frame.Width, frame.Top + frame.Height};
  const Planes out = buffer.Reset(planes, GifCanvasSize(*gif));
  std::fill_n(out.data, out.plane_stride, surround);
  ReadGifFrame(gif, out.Crop(box));
  return out;
}

DecodingCost CostOfGif(std::span<const uint8_t> file) {
  const OpenedGif gif = OpenGif(file);
  SeekFirstGifFrame(gif.get());
  return DecodingCost::PerPixel(GifCanvasSize(*gif), 3);
}

Planes DecodeGif(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  const OpenedGif gif = OpenGif(file);
  const Planes out = ReadGifIndices(gif.get(), 3, buffer);
  const ColorMapObject* colours = gif->Image.ColorMap != nullptr ? gif->Image.ColorMap : gif->SColorMap;
  if (colours == nullptr) {
    ExpandGrey(out);
    return out;
  }
  Palette palette = {};
  for (int i = 0; i < colours->ColorCount; ++i) {
    palette[i] = {colours->Colors[i].Red, colours->Colors[i].Green, colours->Colors[i].Blue};
  }
  ExpandPalette(palette, out);
  return out;
}

Planes DecodeGifMask(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  return ReadGifIndices(OpenGif(file).get(), 1, buffer);
}

}  // namespace

extern const FileFormat kGifFormat = {
    .codec = Codec::kGif,
    .name = "gif",
    .extensions = ".gif",
    .begins_file = [](std::string_view head) { return head.starts_with("GIF87a") || head.starts_with("GIF89a"); },
    .decode_whole = DecodeGif,
    .cost_of_decoding = CostOfGif,
    .decode_mask = DecodeGifMask,
};

}  // namespace seekless::image
