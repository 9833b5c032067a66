#nullable enable
using UnityEngine;
using Numerics = System.Numerics;

namespace Tickwire
{
    /// <summary>Between Unity's types and the package's. Axes are passed through unchanged.</summary>
    public static class Conversions
    {
        /// <summary>Unity's vector.</summary>
        public static Vector3 ToUnity(this Numerics.Vector3 it) => new(it.X, it.Y, it.Z);

        /// <summary>Unity's quaternion.</summary>
        public static Quaternion ToUnity(this Numerics.Quaternion it) => new(it.X, it.Y, it.Z, it.W);

        /// <summary>The package's vector.</summary>
        public static Numerics.Vector3 ToNumerics(this Vector3 it) => new(it.x, it.y, it.z);

        /// <summary>The package's quaternion.</summary>
        public static Numerics.Quaternion ToNumerics(this Quaternion it) => new(it.x, it.y, it.z, it.w);

        /// <summary>Sets a transform's position and rotation in the world.</summary>
        public static void MoveTo(this Transform transform, in Placement placement) =>
            transform.SetPositionAndRotation(placement.Position.ToUnity(), placement.Rotation.ToUnity());
    }
}
