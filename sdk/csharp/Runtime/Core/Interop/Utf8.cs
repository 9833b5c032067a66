#nullable enable
using System;
using System.Runtime.InteropServices;
using System.Text;

namespace Tickwire
{
    /// <summary>Text as the library takes and gives it: UTF-8 that ends with a NUL.</summary>
    internal static class Utf8
    {
        static readonly UTF8Encoding Strict = new(encoderShouldEmitUTF8Identifier: false, throwOnInvalidBytes: true);

        public static byte[] Encode(string text, string name) =>
            Optional(text, name) ?? throw new ArgumentNullException(name);

        public static byte[]? Optional(string? text, string name)
        {
            if (text == null) return null;
            if (text.Contains('\0')) throw new ArgumentException("The text contains a NUL.", name);
            try
            {
                return Strict.GetBytes(text + '\0');
            }
            catch (EncoderFallbackException error)
            {
                throw new ArgumentException("The text contains half of a surrogate pair.", name, error);
            }
        }

        public static string Decode(ReadOnlySpan<byte> bytes) => bytes.IsEmpty ? "" : Encoding.UTF8.GetString(bytes);

        public static unsafe string Decode(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text) ?? "";
    }
}
