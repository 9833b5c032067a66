#nullable enable
using System;
using System.Runtime.InteropServices;

namespace Tickwire
{
    /// <summary>On Debian's Mono, code that pins or indexes a read-only span in the usual way fails to load.</summary>
    internal static class Spans
    {
        public static ref T Start<T>(ReadOnlySpan<T> span) => ref MemoryMarshal.GetReference(span);
    }
}
