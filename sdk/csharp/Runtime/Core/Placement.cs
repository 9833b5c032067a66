#nullable enable
using System.Numerics;

namespace Tickwire
{
    /// <summary>
    /// Where an entity is and how it moves, in metres, radians and seconds. Only the parts that its kind names travel.
    /// The default is at rest at the origin.
    /// </summary>
    public struct Placement
    {
        /// <summary>Where it is. A 2D kind uses X and Y.</summary>
        public Vector3 Position;

        /// <summary>Which way it faces. All zeros is taken as no rotation.</summary>
        public Quaternion Rotation;

        /// <summary>How fast it moves.</summary>
        public Vector3 Velocity;

        /// <summary>The axis that it turns about, scaled by radians a second.</summary>
        public Vector3 AngularVelocity;

        internal Placement(in TwTransform raw)
        {
            Position = FromNative(raw.position);
            Rotation = new Quaternion(raw.rotation.x, raw.rotation.y, raw.rotation.z, raw.rotation.w);
            Velocity = FromNative(raw.velocity);
            AngularVelocity = FromNative(raw.angular_velocity);
        }

        /// <summary>At rest at a point.</summary>
        public static Placement At(float x, float y, float z = 0) =>
            new() { Position = new Vector3(x, y, z), Rotation = Quaternion.Identity };

        internal static TwVector ToNative(Vector3 vector) => new() { x = vector.X, y = vector.Y, z = vector.Z };

        internal readonly TwTransform ToNative() => new()
        {
            position = ToNative(Position),
            rotation = new TwQuaternion { x = Rotation.X, y = Rotation.Y, z = Rotation.Z, w = Rotation.W },
            velocity = ToNative(Velocity),
            angular_velocity = ToNative(AngularVelocity),
        };

        static Vector3 FromNative(TwVector vector) => new(vector.x, vector.y, vector.z);
    }
}
