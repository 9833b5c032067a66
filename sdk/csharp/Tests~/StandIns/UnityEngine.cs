// The few of Unity's types that the components and the sample use, under Unity's names.

using System;
using System.Linq;
using Tickwire.Tests;

namespace UnityEngine
{
    public struct Vector3
    {
        public float x, y, z;

        public Vector3(float x, float y, float z) => (this.x, this.y, this.z) = (x, y, z);

        public static Vector3 operator +(Vector3 a, Vector3 b) => new(a.x + b.x, a.y + b.y, a.z + b.z);

        public static Vector3 operator *(Vector3 a, float scale) => new(a.x * scale, a.y * scale, a.z * scale);
    }

    public struct Quaternion
    {
        public float x, y, z, w;

        public Quaternion(float x, float y, float z, float w) => (this.x, this.y, this.z, this.w) = (x, y, z, w);
    }

    public class Object
    {
        public static void Destroy(Object target) => Engine.Remove(target);
    }

    public sealed class GameObject : Object
    {
        public Transform transform { get; } = new();

        public static GameObject CreatePrimitive(PrimitiveType type) => new();

        public T AddComponent<T>() where T : MonoBehaviour, new()
        {
            var script = new T { gameObject = this };
            Engine.Scripts.Add(script);
            return script;
        }

        public T? GetComponent<T>() where T : MonoBehaviour =>
            Engine.Scripts.OfType<T>().FirstOrDefault(script => script.gameObject == this);
    }

    public sealed class Transform
    {
        public Vector3 position { get; set; }

        public Quaternion rotation { get; set; } = new(0, 0, 0, 1);

        public void SetPositionAndRotation(Vector3 position, Quaternion rotation) =>
            (this.position, this.rotation) = (position, rotation);
    }

    public class MonoBehaviour : Object
    {
        public GameObject gameObject { get; internal set; } = null!;

        public Transform transform => gameObject.transform;
    }

    public sealed class Camera
    {
        public static Camera main { get; } = new();

        public Transform transform { get; } = new();
    }

    [AttributeUsage(AttributeTargets.Class)]
    public sealed class DefaultExecutionOrder : Attribute
    {
        public DefaultExecutionOrder(int order) => this.order = order;

        public int order { get; }
    }

    public enum PrimitiveType { Cube }

    public static class Time
    {
        public static float deltaTime { get; internal set; }

        public static float unscaledDeltaTime => deltaTime;
    }

    public static class Input
    {
        internal static float Horizontal { get; set; }

        public static float GetAxis(string name) => name == "Horizontal" ? Horizontal : 0;
    }

    public static class Application
    {
        public static bool runInBackground { get; set; }
    }
}
