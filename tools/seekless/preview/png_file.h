// The PNG file of a contact sheet.
#pragma once

#include <filesystem>

#include "seekless/pack.h"

namespace seekless::tools {

// Whether SavePreview wrote this file.
bool IsPreviewFile(const std::filesystem::path& path);

// Replaces `path` only once the new file is whole. Throws IoError.
void SavePreview(const RgbImage& sheet, const std::filesystem::path& path);

}  // namespace seekless::tools
