"""The pages of the app. What they share is in `parts`, which Streamlit does not list."""
