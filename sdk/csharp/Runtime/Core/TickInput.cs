#nullable enable
using System;
using System.Numerics;

namespace Tickwire
{
    /// <summary>One player's controls for one tick of a predicted game, which decides what each means.</summary>
    public unsafe struct TickInput
    {
        /// <summary>How many axes there are.</summary>
        public const int Axes = 8;

        internal TwInput Raw;

        /// <summary>One bit for each button that is down.</summary>
        public uint Held
        {
            readonly get => Raw.held;
            set => Raw.held = value;
        }

        /// <summary>One bit for each button that was pressed. A press acts once, even if it is late.</summary>
        public uint Pressed
        {
            readonly get => Raw.pressed;
            set => Raw.pressed = value;
        }

        /// <summary>An axis, from -1 to 1. Any other number is clamped when it is sent, and NaN is 0.</summary>
        public float this[int axis]
        {
            readonly get => Raw.axes[Checked(axis)];
            set => Raw.axes[Checked(axis)] = value;
        }

        /// <summary>Two axes, no longer than 1, so that a diagonal is no faster.</summary>
        public readonly Vector2 Stick(int firstAxis)
        {
            var stick = new Vector2(this[firstAxis], this[firstAxis + 1]);
            return stick.LengthSquared() > 1 ? Vector2.Normalize(stick) : stick;
        }

        static int Checked(int axis) => axis is >= 0 and < Axes ? axis : throw new ArgumentOutOfRangeException(nameof(axis));
    }
}
