#nullable enable
using System;

namespace Tickwire
{
    /// <summary>A buffer for the library to copy into. It allocates only when it has to grow.</summary>
    internal sealed unsafe class Scratch
    {
        /// <summary>Takes its arguments as state, so that it can be a static lambda.</summary>
        public delegate ResultCode Reader<in T>(T state, TwBuffer* buffer);

        byte[] bytes = new byte[256];
        int length;

        /// <summary>What was last read, until the next read.</summary>
        public ReadOnlySpan<byte> Bytes => bytes.AsSpan(0, length);

        /// <summary>False if the library has nothing to give.</summary>
        public bool TryRead<T>(T state, Reader<T> read)
        {
            length = 0;
            while (true)
            {
                fixed (byte* data = bytes)
                {
                    var buffer = new TwBuffer { data = data, capacity = (nuint)bytes.Length };
                    ResultCode result = read(state, &buffer);
                    if (result != ResultCode.BufferTooSmall)
                    {
                        if (!result.Check()) return false;
                        length = (int)buffer.length;
                        return true;
                    }
                    bytes = new byte[Math.Max((int)buffer.length + 1, 2 * bytes.Length)];
                }
            }
        }

        /// <summary>Empty if the library has nothing to give.</summary>
        public ReadOnlySpan<byte> Read<T>(T state, Reader<T> read) => TryRead(state, read) ? Bytes : default;

        public string? ReadText<T>(T state, Reader<T> read) => TryRead(state, read) ? Utf8.Decode(Bytes) : null;
    }
}
